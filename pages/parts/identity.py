"""Who is using the app, where a team shares it behind a sign-in."""

import html

import streamlit as st

from redraft.api.sign_in import SIGN_OUT, signed_in_name


def signed_in() -> str | None:
    return signed_in_name(st.context.cookies)


def show_sign_out() -> None:
    if name := signed_in():
        link = f'<a href="{SIGN_OUT}" target="_self" style="color: inherit">Sign out</a>'
        st.sidebar.html(f"<small>{html.escape(name)} · {link}</small>")

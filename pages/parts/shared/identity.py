"""Who is using the app, where a team shares it behind a sign-in."""

import html

import streamlit as st

from redraft.api.access.door import SIGN_OUT
from redraft.api.access.sessions import signed_in_name
from redraft.api.access.sign_in import STILL_SIGNED_IN
from redraft.core.people import local_user

# The server has cut an ended session off, but Streamlit would leave its last screen showing.
_LEAVE_WHEN_ENDED = f"""<script>
window.redraftSessionWatch ??= setInterval(async () => {{
  const reply = await fetch("{STILL_SIGNED_IN}").catch(() => null);
  if (reply?.status !== 401) return;
  clearInterval(window.redraftSessionWatch);
  location.reload();
}}, 2000);
</script>"""


def signed_in() -> str | None:
    return signed_in_name(st.context.cookies)


def given_name() -> str:
    """What this person has said that they are called, if they have."""
    return st.session_state.get("name", signed_in()) or ""


def person() -> str:
    return signed_in() or given_name() or local_user()


def show_sign_out() -> None:
    if name := signed_in():
        link = f'<a href="{SIGN_OUT}" target="_self" style="color: inherit">Sign out</a>'
        line = f"<small>{html.escape(name)} · {link}</small>"
        st.sidebar.html(line + _LEAVE_WHEN_ENDED, unsafe_allow_javascript=True)

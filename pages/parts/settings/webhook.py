"""The webhook's part of Settings."""

from functools import partial
from urllib.parse import urlsplit

import streamlit as st

from parts.shared.actions import action, confirm
from parts.shared.form import Form
from parts.shared.session import kept
from parts.shared.text import escape
from redraft.core.address import screen_url
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import new_id
from redraft.core.settings import secret, secret_source
from redraft.experiments import webhook


def show_webhook(project: Project) -> None:
    st.subheader("Webhook", anchor=False)
    st.caption(
        "While the app runs, it reports a winner, a broken guardrail, a ratio alarm or a fall in "
        "quality, once each. Slack takes it as it is. It never holds a customer's text."
    )
    url, source = secret(webhook.URL), secret_source(webhook.URL)
    if source in (None, "saved"):
        _ask_for_address(url)
    if not url:
        return
    st.markdown(f"Reports go to **{escape(urlsplit(url).hostname)}**.")
    with st.container(horizontal=True):
        action("Send a test", partial(_send_test, project), done="The webhook accepted it.")
        if secret_source(webhook.SECRET) in (None, "saved"):
            confirm(
                "New signing secret",
                "Make a new one",
                webhook.new_signing_secret,
                question="It is shown once. A receiver that checks the old one will need this.",
                then=lambda made: kept().update({"signing secret": made}),
            )
        if source == "saved":
            turn_off = partial(webhook.save_webhook, "")
            confirm("Turn off", "Turn it off", turn_off, question="Forget its address and secret?")
    if made := kept().pop("signing secret", None):
        st.caption("Copy the signing secret now. Slack doesn't need it.")
        st.code(made, language=None)


def _ask_for_address(saved: str | None) -> None:
    form = Form("webhook")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        hint = "Unchanged" if saved else "https://hooks.slack.com/services/…"
        typed = form.secret("Webhook address", placeholder=hint)

        def save() -> None:
            if not typed.strip():
                raise RedraftError("Paste the address first.")
            webhook.save_webhook(typed)

        form.action("Save the address", save, on=bool(saved), done="Saved.")


def _send_test(project: Project) -> None:
    link = screen_url(project, "experiments")
    webhook.send(webhook.Alert(f"msg_{new_id()}", "test", "This is a test.", link), project.name)

"""One webhook: a message that Slack accepts, signed as Standard Webhooks specifies."""

import base64
import hmac
import html
import json
import secrets
import time
from typing import NamedTuple
from urllib.parse import urlsplit

from redraft.core.errors import RedraftError
from redraft.core.settings import clean_url, is_loopback, save_secret, secret
from redraft.models.web.routes import client_options

URL, SECRET = "REDRAFT_WEBHOOK_URL", "REDRAFT_WEBHOOK_SECRET"
"""The address is kept like a key too, since whoever has Slack's can post to it."""
_PREFIX, _SECONDS = "whsec_", 10


class Alert(NamedTuple):
    """`text` holds only names that the team chose, and figures."""

    alert_id: str
    kind: str
    text: str
    link: str


def save_webhook(url: str) -> None:
    """An empty address turns it off."""
    if url := url.strip():
        parts = urlsplit(clean_url(url.partition("?")[0]))
        if parts.scheme != "https" and not is_loopback(parts.hostname or ""):
            raise RedraftError("A webhook's address must start with https://.")
    save_secret(URL, url)
    if not url:
        save_secret(SECRET, None)


def new_signing_secret() -> str:
    save_secret(SECRET, made := _PREFIX + base64.b64encode(secrets.token_bytes(24)).decode())
    return made


def send(alert: Alert, project: str) -> None:
    """Raises unless it was accepted. A second try has the same id, so a receiver can tell."""
    import httpx2

    if not (url := secret(URL)):
        raise RedraftError("There is no webhook. Give its address first.")
    said = html.escape(f"Redraft ({project}): {alert.text}", quote=False)
    link = html.escape(alert.link, quote=False)
    data = {"project": project, "summary": alert.text, "link": alert.link}
    body = json.dumps({"text": f"{said} <{link}|Open>", "type": alert.kind, "data": data})
    at = str(int(time.time()))
    signature = hmac.digest(_key(), f"{alert.alert_id}.{at}.{body}".encode(), "sha256")
    headers = {
        "content-type": "application/json",
        "webhook-id": alert.alert_id,
        "webhook-timestamp": at,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    try:
        client = httpx2.Client(timeout=_SECONDS, **client_options(url))
        with client, client.stream("POST", url, content=body, headers=headers) as response:
            if not response.is_success:
                raise RedraftError(f"The webhook answered HTTP {response.status_code}.")
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise RedraftError(f"The webhook could not be reached ({type(error).__name__}).") from None


def _key() -> bytes:
    given = secret(SECRET) or new_signing_secret()
    try:
        return (
            base64.b64decode(given[len(_PREFIX) :] + "==")
            if given.startswith(_PREFIX)
            else given.encode()
        )
    except ValueError:
        raise RedraftError(f"{SECRET} must be base64 after {_PREFIX}.") from None

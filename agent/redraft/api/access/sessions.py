"""Who is signed in: an empty file for each session, so that all apps on a folder agree.

A cookie is `STARTED.NAME.RANDOM`. Its file is `sessions/PASSWORD/STARTED-COOKIE`, with both secrets
hashed, so the folder can't be used to sign in, and a changed cookie names no file.
"""

import functools
import hashlib
import secrets
import shutil
import time
from collections.abc import Mapping
from pathlib import Path

from redraft.core.settings import home, secret

SESSION_SECONDS = 7 * 24 * 3600
MOST_SESSIONS = 10_000


def signed_in_name(cookies: Mapping[str, str]) -> str | None:
    """The name given at sign-in, or None where the app has no sign-in."""
    if not secret("REDRAFT_PASSWORD"):
        return None
    cookie = cookies.get(cookie_name(), "")
    if (name := _file_name(cookie)) and any(_root().glob(f"*/{name}")):
        return bytes.fromhex(cookie.split(".")[1]).decode()
    return None


def cookie_name() -> str:
    """Browsers keep one set of cookies for all ports, so each data folder has its own name."""
    return f"redraft_sign_in_{_digest(str(_root()))[:8]}"


def begin_session(password: str, name: str) -> str:
    """The new session's cookie."""
    folder = _folder(password)
    for each in (folder.parent, folder):
        each.mkdir(mode=0o700, exist_ok=True)
    for position, file in enumerate(sorted(folder.glob("*-*"), reverse=True), 1):
        if position >= MOST_SESSIONS or not _is_recent(file.name.partition("-")[0]):
            file.unlink(missing_ok=True)
    cookie = f"{int(time.time())}.{name.encode().hex()}.{secrets.token_hex(32)}"
    (folder / str(_file_name(cookie))).touch(0o600)
    return cookie


def is_open(password: str, cookie: str) -> bool:
    name = _file_name(cookie)
    return name is not None and (_folder(password) / name).exists()


def end_session(cookie: str) -> None:
    if name := _file_name(cookie):
        for file in _root().glob(f"*/{name}"):
            file.unlink(missing_ok=True)


def end_other_passwords_sessions(password: str) -> None:
    """They end in every app on this folder, and stay ended if the password is changed back."""
    for folder in set(_root().glob("*")) - {_folder(password)}:
        shutil.rmtree(folder, ignore_errors=True)


def _file_name(cookie: str) -> str | None:
    started = cookie.partition(".")[0]
    return f"{started}-{_digest(cookie)}" if _is_recent(started) else None


def _is_recent(started: str) -> bool:
    is_time = started.isascii() and started.isdecimal() and len(started) < 12
    return is_time and time.time() < int(started) + SESSION_SECONDS


def _root() -> Path:
    return _resolved(home()) / "sessions"


@functools.lru_cache(maxsize=8)
def _resolved(folder: Path) -> Path:
    return folder.resolve()


def _folder(password: str) -> Path:
    return _folder_in(_root(), password)


@functools.lru_cache(maxsize=8)
def _folder_in(root: Path, password: str) -> Path:
    """A slow hash, since a person may have chosen the password."""
    given, salt = (text.encode("utf-8", "replace") for text in (password, str(root)))
    return root / hashlib.pbkdf2_hmac("sha256", given, salt, 100_000, 16).hex()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:32]

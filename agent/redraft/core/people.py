"""Who is at this machine."""

import getpass


def local_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unnamed"

"""A second account, which needs no entry in the system's list: a child that takes another uid."""

import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

needs_root = pytest.mark.skipif(
    os.name != "posix" or os.geteuid() != 0, reason="only root can act as a second account"
)

running = set()
"""The ids of the children that act as other accounts now."""

# Python may be installed where that uid can't read, so it is given up after the imports.
_RELAY = """
import encodings.idna, os, select, socket, sys, threading
uid, host, port = int(sys.argv[1]), sys.argv[2], int(sys.argv[3])
os.setgroups([]); os.setgid(uid); os.setuid(uid)

def relay(near):
    with near, socket.create_connection((host, port)) as far:
        while data := (source := select.select([near, far], [], [])[0][0]).recv(65536):
            (far if source is near else near).sendall(data)

listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
while True:
    threading.Thread(target=relay, args=[listener.accept()[0]], daemon=True).start()
"""


@contextmanager
def forwarded(port, uid=54321, host="127.0.0.1"):
    """A port whose connections reach the test's own server as `uid`'s."""
    command = [sys.executable, "-I", "-S", "-c", _RELAY, str(uid), host, str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        running.add(child.pid)
        try:
            yield int(child.stdout.readline())
        finally:
            running.discard(child.pid)
            child.kill()

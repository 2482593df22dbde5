"""SIGTERM and a closed terminal stop every command as Ctrl-C does."""

import os
import signal
import time
from collections.abc import Iterable
from types import FrameType

_SIGNALS = ("SIGTERM", "SIGHUP", "SIGBREAK")
# `timeout` and a closing terminal each send their signal twice, and a second Ctrl-C would cut the
# saving of work short.
_ONE_REQUEST_SECONDS = 2.0


def stop_as_ctrl_c_does() -> None:
    terminals = [number for number in (1, 2) if os.isatty(number)]
    quiet_until = 0.0

    def stop(number: int, frame: FrameType | None) -> None:
        nonlocal quiet_until
        # Printing to a terminal that has gone is an error, and files are still to be written.
        discard_output(each for each in terminals if not os.isatty(each))
        if time.monotonic() >= quiet_until:
            quiet_until = time.monotonic() + _ONE_REQUEST_SECONDS
            # Whatever has Ctrl-C now: an event loop cancels its work, and the app shuts down.
            interrupt = signal.getsignal(signal.SIGINT)
            (interrupt if callable(interrupt) else signal.default_int_handler)(signal.SIGINT, frame)

    if os.name == "posix" and signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        # A script's background job. It stays deaf to Ctrl-C, but asyncio cancels work in good
        # order only where it finds the usual handler.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        signal.signal(signal.SIGINT, signal.default_int_handler)
    for name in _SIGNALS:
        # `nohup` asks for a closed terminal to be ignored.
        if (kind := getattr(signal, name, None)) and signal.getsignal(kind) == signal.SIG_DFL:
            signal.signal(kind, stop)


def discard_output(descriptors: Iterable[int]) -> None:
    for number in descriptors:
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, number)
        os.close(nowhere)

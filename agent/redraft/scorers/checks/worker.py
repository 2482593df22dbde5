"""The process in which `pool` has checks applied. It ends when its standard input does."""

import faulthandler
import importlib
import os
import pickle
import re
import signal
import sys

import regex

from redraft.core.records import Run, Variant
from redraft.scorers.checks import CHECKS, apply_here

_LOADED_ON_FIRST_USE = ("jsonschema", "redraft.scorers.reading.numbers", "icu4py.breakers")
_SLOWEST_MACHINE = 20


def _send(message: object) -> None:
    pickle.dump(message, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Now, so that no check is charged for the time.
    makers = [f"redraft.scorers.checks.{kind.maker.split('.')[0]}" for kind in CHECKS.values()]
    for module in (*_LOADED_ON_FIRST_USE, *makers):
        importlib.import_module(module)
    # jsonschema has no setting for its engine. `re` needs years for `^([a-z]+_?)+$` on a long key.
    re.search = regex.search  # type: ignore[assignment]
    variant = Variant(name="checked")
    _send(os.getpid())
    while True:
        try:
            specs, answer, case, seconds = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        # Should the parent be killed, nothing else would stop the check.
        faulthandler.dump_traceback_later(seconds * _SLOWEST_MACHINE, exit=True)
        run = Run(case=case, variant=variant)
        for spec in specs:
            _send(apply_here(spec, answer, run))
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    main()

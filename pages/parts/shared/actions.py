"""Buttons that change something. A press is bound to what was shown, and counts once.

Streamlit stops a script whenever the person does anything else, even a second click. So the work
runs in a thread of its own, and whichever script comes next shows how it went.
"""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

import streamlit as st
from pydantic import ValidationError

from parts.shared.session import current_project
from parts.shared.text import escape, show_error, show_lists, show_plain
from redraft.core.errors import RedraftError, explain
from redraft.core.failures import describe_failure
from redraft.core.records import fingerprint
from redraft.jobs.progress import Progress

T = TypeVar("T")
_MOMENT_SECONDS = 0.25
_OUT_OF_DATE = (
    "Nothing was done, as the screen was out of date when you pressed. Look at it, and press again."
)


@dataclass
class _Work(Generic[T]):
    do: Callable[[], T]
    then: Callable[[T], object] | None
    done: str | Callable[[T], str]
    progress: Progress
    place: object
    result: Future[T] = field(default_factory=Future)

    def run(self) -> None:
        try:
            self.result.set_result(self.do())
        except ValidationError as error:
            self.result.set_exception(RedraftError(f"That can't be used. {explain(error)}."))
        except Exception as error:
            self.result.set_exception(error)


@dataclass
class _Ledger:
    """`turns` counts each action's presses, and is in its button's key, so a late one is known."""

    turns: Counter[str] = field(default_factory=Counter)
    pressed: set[str] = field(default_factory=set)
    work: dict[str, _Work[Any]] = field(default_factory=dict)
    messages: list[str] = field(default_factory=list)

    def press(self, name: str, turn: int) -> None:
        if turn == self.turns[name] and name not in self.work:
            self.pressed.add(name)

    def begin(self, name: str, work: _Work[Any]) -> None:
        if self.work.setdefault(name, work) is work:
            threading.Thread(target=work.run, name="action", daemon=True).start()
        self.pressed.discard(name)

    def end(self, name: str) -> None:
        self.turns[name] += 1
        self.work.pop(name, None)


def action(
    label: str,
    do: Callable[[], T],
    *,
    on: object = None,
    then: Callable[[T], object] | None = None,
    done: str | Callable[[T], str] = "",
    progress: Progress | None = None,
    **look: Any,
) -> None:
    """A button that calls `do`, which must not use Streamlit.

    `on` is the item and version that are shown: if it differs by the time of the press, nothing is
    done. After `do` the message `done` is shown, and `then` is called or else the screen redrawn.
    """
    ledger, name = _ledger(), _name(label, on)
    place = st.container(width=look.get("width", "content"))
    if name in ledger.pressed:
        ledger.begin(name, _Work(do, then, done, progress or Progress("Working"), _place()))
    error = None
    if work := ledger.work.get(name):
        error = _see_through(ledger, name, work)
    turn = ledger.turns[name]
    place.button(label, f"rd-act-{name}-{turn}", on_click=partial(ledger.press, name, turn), **look)
    if error:
        show_error(error)


def confirm(
    label: str,
    sure: str,
    do: Callable[[], T],
    *,
    question: str,
    lists: dict[str, Sequence[str]] | None = None,
    on: object = None,
    then: Callable[[T], object] | None = None,
    done: str | Callable[[T], str] = "",
    **look: Any,
) -> None:
    """For what can't be undone: `label` opens the question, under which the button `sure` acts.

    `lists` says by heading all that goes or stays. The press is bound to what they said.
    """
    said = [on, question, lists]
    name = _name(sure, said)
    # A new key closes it, so that no question is left open over another item.
    with st.popover(label, key=f"confirm-{name}-{_ledger().turns[name]}", **look):
        show_plain(question)
        show_lists(lists or {})
        action(sure, do, on=said, then=then, done=done, type="primary")


def announce(message: str) -> None:
    """Show it once the screen has been drawn again."""
    _ledger().messages.append(message)


def finish_actions() -> None:
    """Before a screen is drawn: carry on with work whose own script was stopped."""
    ledger = _ledger()
    for name, work in list(ledger.work.items()):
        if work.place == _place():
            _wait_for(work)
            if not work.result.exception():
                _see_through(ledger, name, work)


def report_actions() -> None:
    """After a screen is drawn: say what became of each press whose button has gone."""
    ledger = _ledger()
    if ledger.pressed:
        ledger.pressed.clear()
        ledger.messages.append(_OUT_OF_DATE)
    for name, work in list(ledger.work.items()):
        if work.result.done():
            ledger.end(name)
            error = work.result.exception()
            ledger.messages.append(describe_failure(error) if error else _message(work))
    while ledger.messages:
        if message := ledger.messages[0]:
            st.toast(escape(message), duration="long" if len(message) > 60 else "short")
        del ledger.messages[:1]


def _see_through(ledger: _Ledger, name: str, work: _Work[Any]) -> RedraftError:
    """Returns only if the work was refused."""
    _wait_for(work)
    ledger.end(name)
    if not isinstance(error := work.result.exception(), RedraftError):
        ledger.messages.append(_message(work))
        if work.then:
            work.then(work.result.result())
        st.rerun()
    return error


def _wait_for(work: _Work[Any]) -> None:
    place = st.empty()
    while not wait([work.result], _MOMENT_SECONDS).done:
        if work.progress.is_measured:
            place.progress(work.progress.share, escape(work.progress.sentence))
        else:
            place.caption(f":shimmer[{escape(work.progress.step)}…]")
    place.empty()  # Also where a script that has been stopped ends, before it takes the result.


def _message(work: _Work[Any]) -> str:
    result = work.result.result()
    return work.done if isinstance(work.done, str) else work.done(result)


def _name(label: str, on: object) -> str:
    return fingerprint([current_project().name, label, repr(on)])


def _place() -> object:
    return current_project(), st.session_state.get("screen")


def _ledger() -> _Ledger:
    return st.session_state.setdefault("actions", _Ledger())

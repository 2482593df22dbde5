"""Fields that keep what was entered until it is saved or discarded, whatever screen is open.

Only what the person changed is kept. The other fields follow their starting values, so a save
never puts back an old value that someone else has changed meanwhile.
"""

import copy
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

import streamlit as st
from streamlit.typing import UploadedFile

from parts.shared.actions import action
from parts.shared.session import current_project, kept
from parts.shared.text import escape, show_plain
from redraft.core.errors import RedraftError
from redraft.core.records import fingerprint

T = TypeVar("T")
N = TypeVar("N", int, float)


class _Entry(NamedTuple):
    """`base` is what the field held when the person changed it."""

    base: Any
    value: Any


@dataclass
class _Draft:
    """`turns` is in a widget's key, so the browser can't send back a value that was dropped."""

    entries: dict[str, _Entry] = field(default_factory=dict)
    notes: dict[object, Any] = field(default_factory=dict)
    turns: Counter[str] = field(default_factory=Counter)

    def reset(self, name: str, entry: _Entry | None = None) -> None:
        self.turns[name] += 1
        self.entries.pop(name, None)
        if entry:
            self.entries[name] = entry


class Form:
    """`saved` is for an editor of something stored, which others can change too.

    A field is known by its label, or by `key` where that is not fixed or not alone.
    """

    def __init__(self, *name: object, saved: bool = False) -> None:
        self.key = f"form-{fingerprint([current_project().name, repr(name)])}"
        self._draft: _Draft = kept().setdefault(self.key, _Draft())
        self._saved, self._prefix = saved, ""
        self._faults: list[str] = []

    def part(self, *name: object) -> Self:
        """Some of its fields, apart from those of any other part."""
        part = copy.copy(self)
        part._prefix = f"{self._prefix}{name!r}/"
        return part

    @property
    def name(self) -> str:
        return self.key + self._prefix

    @property
    def edited(self) -> bool:
        return any(name.startswith(self._prefix) for name in self._draft.entries)

    @property
    def notes(self) -> dict[object, Any]:
        """For whatever else should last as long as the entries do."""
        return self._draft.notes

    def entered(self, key: str, otherwise: Any = None) -> Any:
        entry = self._draft.entries.get(self._prefix + key)
        return entry.value if entry else otherwise

    def put(self, key: str, value: Any, over: Any = None) -> None:
        """As if the person had entered it. For something saved, say what it goes `over`."""
        self._draft.reset(self._prefix + key, _Entry(over, value))

    def discard(self, *keys: str) -> None:
        """These fields, or else all."""
        own = [name for name in self._draft.turns if name.startswith(self._prefix)]
        for name in [self._prefix + key for key in keys] or own:
            self._draft.reset(name)
        if not keys and not self._prefix:
            self._draft.notes.clear()

    def text(self, label: str, start: str = "", **look: Any) -> str:
        return self.field(st.text_input, label, start, **look)

    def area(self, label: str, start: str = "", **look: Any) -> str:
        return self.field(st.text_area, label, start, **look)

    def check(self, label: str, start: bool = False, **look: Any) -> bool:
        return self.field(st.checkbox, label, start, **look)

    def secret(self, label: str, **look: Any) -> str:
        return self.text(label, type="password", autocomplete="off", **look)

    def number(self, label: str, start: N, **rules: Any) -> N:
        """`rules` are as for `optional_number`. While it is wrong, this gives `start`."""
        rules.setdefault("step", type(start)(1))
        found = self.optional_number(label, start, needed=True, **rules)
        return start if found is None else type(start)(found)

    def optional_number(
        self,
        label: str,
        start: float | None = None,
        *,
        step: float = 1.0,
        least: float | None = None,
        above: float | None = None,
        most: float | None = None,
        needed: bool = False,
        **look: Any,
    ) -> Any:
        """A whole number if `step` is an int. None if it is empty or wrong.

        Streamlit isn't told the bounds: it would mark the field, and hand over its last value.
        """
        with st.container(gap="xxsmall", width=look.pop("width", "stretch")):
            # Always a float, as a field for whole numbers would turn 2.5 into 2 unasked.
            shape: dict[str, Any] = {"value": None, "step": float(step), "format": "%.15g"}
            begin = None if start is None else float(start)
            value = self.field(st.number_input, label, begin, **shape, **look)
            if look.get("disabled"):
                return start
            if value is None:
                fault = "must be filled in" if needed else ""
            else:
                fault = _number_fault(value, isinstance(step, int), least, above, most)
            if fault:
                self.refuse(f"“{label}” {fault}.")
        return None if fault or value is None else type(step)(value)

    def choice(
        self,
        label: str,
        options: Iterable[T],
        start: T | None = None,
        *,
        widget: Callable[..., Any] = st.selectbox,
        **look: Any,
    ) -> T:
        """One of `options`, which must not be empty: at first `start`, or else the first."""
        listed = list(options)
        self._drop_unlisted(look.get("key", label), listed, look)
        start = start if start in listed else listed[0]
        return self.field(widget, label, start, options=listed, **look)

    def switch(self, label: str, options: Iterable[T], start: T | None = None, **look: Any) -> T:
        """A `choice` among a few, shown side by side."""
        look = {"label_visibility": "collapsed", "required": True} | look
        return self.choice(label, options, start, widget=st.segmented_control, **look)

    def optional_choice(
        self, label: str, options: Iterable[T], start: T | None = None, **look: Any
    ) -> T | None:
        listed = list(options)
        self._drop_unlisted(look.get("key", label), [None, *listed], look)
        widget = look.pop("widget", st.selectbox)
        start = start if start in listed else None
        return self.field(widget, label, start, options=listed, index=None, **look)

    def several(
        self, label: str, options: Iterable[T], start: Iterable[T] = (), **look: Any
    ) -> list[T]:
        listed, name = list(options), self._prefix + look.get("key", label)
        entry = self._draft.entries.get(name)
        if entry and not look.get("accept_new_options"):
            still = [each for each in entry.value if each in listed]
            if still != entry.value:
                self._draft.reset(name, entry._replace(value=still))
        begin = [each for each in dict.fromkeys(start) if each in listed]
        return self.field(st.multiselect, label, begin, options=listed, **look)

    def file(self, label: str, **look: Any) -> UploadedFile | None:
        name = self._prefix + look.pop("key", label)
        key = self._key_of(name, None)
        shown = st.file_uploader(label, key=key, on_change=self._keeper(name, key, None), **look)
        entry = self._draft.entries.get(name)
        if shown is None and entry and entry.value:  # The picker forgets its file once it is left.
            with st.container(horizontal=True, vertical_alignment="center"):
                st.caption(escape(f"Using {entry.value.name}."), width="content")
                remove = partial(self._draft.reset, name)
                st.button("Remove the file", f"{key}-remove", on_click=remove, type="tertiary")
            return entry.value
        return shown

    def field(
        self, widget: Callable[..., Any], label: str, start: Any, key: str = "", **look: Any
    ) -> Any:
        """Any widget that takes its value from the session's state."""
        name = self._prefix + (key or label)
        entry = self._draft.entries.get(name)
        if self._saved and entry and entry.value == start:
            self._draft.reset(name, entry := None)
        base, value = entry or (start, start)
        key = self._key_of(name, base)
        st.session_state.setdefault(key, value)
        keep = self._keeper(name, key, base, settled=base == start)
        value = widget(label, key=key, on_change=keep, persist_state="session", **look)
        if self._saved and base != start:
            self._show_conflict(label, name, theirs=start, mine=value)
        return value

    def refuse(self, fault: str) -> None:
        """Show what is wrong here. The form's actions do nothing until it is mended."""
        self._faults.append(fault)
        st.markdown(f":red[:small[{escape(fault)}]]")

    def action(
        self, label: str, do: Callable[[], T], *, keep: bool = False, **options: Any
    ) -> None:
        """An action on the fields above. Unless `keep` is set, they are cleared once it is done."""
        faults = list(self._faults)

        def checked() -> T:
            if faults:
                raise RedraftError(" ".join(["Nothing was done.", *faults]))
            result = do()
            if not keep:
                self.discard()
            return result

        action(label, checked, on=[self.name, options.pop("on", None)], **options)

    def discard_button(self, label: str = "Discard changes", *, also: bool = False) -> None:
        """`also` shows it where what is unsaved is in `notes`."""
        if self.edited or also:
            key = f"{self.key}-discard-{fingerprint(self._prefix)}"
            with st.popover(label, type="tertiary", key=f"{key}-{self._draft.turns.total()}"):
                st.write("Drop all that you have entered here?")
                st.button("Yes, drop it", key, on_click=self.discard)

    def widget_key(self, name: str, content: object) -> str:
        """For a widget that is no field. It changes with `content`, and on `discard`."""
        return self._key_of(self._prefix + name, content)

    def _key_of(self, name: str, base: Any) -> str:
        turn = self._draft.turns.setdefault(name, 0)
        return f"field-{fingerprint([self.key, name, turn, repr(base)])}"

    def _keeper(self, name: str, key: str, base: Any, settled: bool = True) -> Callable[[], None]:
        draft, turn = self._draft, self._draft.turns[name]

        def keep() -> None:
            if turn != draft.turns[name]:
                return
            draft.entries[name] = _Entry(base, st.session_state[key])
            if settled and draft.entries[name].value == base:
                del draft.entries[name]

        return keep

    def _drop_unlisted(self, key: str, listed: Sequence[Any], look: dict[str, Any]) -> None:
        entry = self._draft.entries.get(self._prefix + key)
        if entry and entry.value not in listed and not look.get("accept_new_options"):
            self.discard(key)

    def _show_conflict(self, label: str, name: str, *, theirs: Any, mine: Any) -> None:
        self._faults.append(f"Someone else has changed “{label}” too. Choose which to keep.")
        key = f"conflict-{self._key_of(name, theirs)}"
        with st.container(border=True, gap="xsmall", key=f"rd-{key}"):
            st.markdown("**Someone else changed this while you were editing it.** Theirs is:")
            show_plain(_as_text(theirs))
            with st.container(horizontal=True):
                for choice, entry in (("Keep mine", _Entry(theirs, mine)), ("Use theirs", None)):
                    settle = partial(self._draft.reset, name, entry)
                    st.button(choice, f"{key}-{choice}", on_click=settle)


def _number_fault(
    value: float, whole: bool, least: float | None, above: float | None, most: float | None
) -> str:
    if whole and value % 1:
        return "must be a whole number"
    if least is not None and value < least:
        return f"must be at least {least:,g}"
    if above is not None and value <= above:
        return f"must be more than {above:,g}"
    return f"must be at most {most:,.15g}" if most is not None and value > most else ""


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    if value in (None, ""):
        return "(empty)"
    return f"{value:g}" if isinstance(value, float) else str(value)

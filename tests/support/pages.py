"""Runs a screen inside the real shell, with no browser."""

import html
import re
from pathlib import Path
from urllib.parse import parse_qs

from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash

SHELL = Path(__file__).parents[2] / "pages" / "shell.py"
MARKDOWN_KINDS = ("title", "header", "subheader", "markdown", "caption")
MESSAGE_KINDS = ("error", "warning", "info", "success", "toast")


def open_page(name, *, state=None, **query):
    """Run pages/NAME.py with these query parameters. Fails if the page raises."""
    app = AppTest.from_file(SHELL, default_timeout=120)
    # switch_page needs a first run, which would render the default screen for nothing.
    app._page_hash = calc_hash(name)
    app.query_params.update(query)
    for key, value in (state or {}).items():
        app.session_state[key] = value
    return checked(app.run())


def move_to(app, name, **query):
    """Another screen, in the same session."""
    app._page_hash = calc_hash(name)
    app.query_params.clear()
    app.query_params.update(query)
    return checked(app.run())


def parameter(app, name):
    value = app.query_params.get(name)
    return value[-1] if isinstance(value, list) else value


def toasts(app):
    return "\n".join(unescaped(each.value) for each in app.toast)


def link_to(app, label):
    """The query of the first link with this label."""
    found = [each.proto for each in app.get("page_link") if unescaped(each.proto.label) == label]
    assert found, f"no link {label!r}"
    return parse_qs(found[0].query_string)


def checked(app):
    assert not app.exception, "\n".join([app.exception[0].message, *app.exception[0].stack_trace])
    return app


def click(app, label):
    """Press the first button with this label, and rerun."""
    return checked(widget(app, "button", label).click().run())


def widget(app, kind, label):
    """The first widget of a kind, such as "selectbox", with this label."""
    found = [each for each in getattr(app, kind) if unescaped(each.label) == label]
    assert found, f"no {kind} {label!r} among {[each.label for each in getattr(app, kind)]}"
    return found[0]


def page_text(app):
    """Roughly what a person would read, in order, with escapes and tags taken out."""
    lines = []
    for element in app.main:
        if element.type == "html" and "rd-guards" not in element.proto.body:
            body = element.proto.body.replace("</td><td>", " | ").replace("</tr>", "\n")
            lines.append(html.unescape(re.sub(r"<[^>]*>", "", body)))
        elif element.type in MARKDOWN_KINDS + MESSAGE_KINDS:
            lines.append(unescaped(element.value))
        elif element.type in ("text", "code"):
            lines.append(element.value)
        elif element.type == "metric":
            lines.append(unescaped(f"{element.label}: {element.value}"))
        elif label := getattr(element, "label", None):
            lines.append(unescaped(label))
    return "\n".join(lines)


def unescaped(markdown):
    return re.sub(r"\\([^\w\s]|_)", r"\1", re.sub(r":color\[(\\?.)\]", r"\1", markdown))

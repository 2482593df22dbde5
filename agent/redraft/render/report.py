"""Builds one HTML file that opens offline and prints well. All text given to it stays text."""

from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from typing import TYPE_CHECKING, Any, Literal

from redraft.core.records import now
from redraft.core.settings import redactor
from redraft.render.chart_style import apply_house_style
from redraft.render.diffs import diff_html
from redraft.render.markdown import find_passages, link_html, markdown_html, marked_html

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Tone = Literal["good", "bad", "warning", "neutral"]

LONGEST_PASSAGE = 2000


class Report:
    """Add blocks from top to bottom, then call `html()`."""

    def __init__(self, title: str, subtitle: str = "") -> None:
        self.title = title
        self.subtitle = subtitle
        self._blocks: list[dict[str, Any]] = []
        self._redact = redactor()

    def heading(self, text: str, level: Literal[2, 3] = 2) -> None:
        self._add("heading", text=text, level=level)

    def paragraph(self, text: str, *, muted: bool = False) -> None:
        self._add("paragraph", text=text, muted=muted)

    def answer(self, text: str, cited: Mapping[str, str] | None = None) -> None:
        """A model's Markdown, as `markdown_html` takes it."""
        self._add("answer", safe=markdown_html(self._redact(text), cited=cited))

    def source(self, title: str, text: str, marks: Iterable[str] = (), anchor: str = "") -> None:
        """Text as it stands, in full, with those passages marked."""
        text = self._redact(text)
        safe = marked_html(text, find_passages(text, marks))
        self._add("example_text", title=title, safe=safe, anchor=anchor)

    def link(self, url: str, label: str) -> None:
        self._add("answer", safe=link_html(self._redact(url), self._redact(label)))

    def callout(self, text: str, tone: Tone = "neutral", details: Iterable[str] = ()) -> None:
        """A finding in large type, with smaller lines under it."""
        self._add("callout", text=text, tone=tone, details=list(details))

    def figures(self, figures: Iterable[tuple[str, str]]) -> None:
        """A row of headline figures, each a label and a value."""
        self._add("figures", figures=list(figures))

    def table(self, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Cells are shown as given, so format numbers first."""
        cells = [["–" if cell is None else str(cell) for cell in row] for row in rows]
        wordy = [at == 0 or _mostly_words([row[at] for row in cells]) for at in range(len(columns))]
        self._add("table", columns=columns, rows=cells, wordy=wordy)

    def chart(self, figure: "Figure", title: str = "", caption: str = "") -> None:
        """Outside text in the figure must have been through `chart_label`."""
        import plotly.graph_objects as go

        styled = apply_house_style(go.Figure(figure))
        font = {"family": "system-ui, sans-serif", "size": 11, "color": "#3d4457"}
        styled.update_layout(template="plotly_white", font=font)
        height = styled.layout.height
        self._add("chart", spec=styled.to_json(), height=height, title=title, caption=caption)

    def example(self, title: str, panels: Iterable[tuple[str, str, str]]) -> None:
        """Passages side by side, each a heading, its text and a note."""
        shown = [(heading, self._cut(text), self._cut(note)) for heading, text, note in panels]
        self._add("example", title=self._cut(title, 600), panels=shown)

    def diff(self, title: str, before: str, after: str) -> None:
        safe = diff_html(self._redact(before), self._redact(after))
        self._add("example_text", title=title, safe=safe, anchor="")

    def html(self) -> str:
        from jinja2 import Environment

        source = files("redraft.render").joinpath("report.html.jinja").read_text("utf-8")
        environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        made = now()
        page = environment.from_string(source).render(
            title=self.title,
            subtitle=self.subtitle,
            made=f"{made.day} {made:%B %Y, %H:%M} UTC",
            blocks=self._blocks,
        )
        return self._redact(page).replace("<!--plotly-->", self._plotly_script())

    def _add(self, kind: str, **fields: Any) -> None:
        self._blocks.append({"kind": kind, **fields})

    def _cut(self, text: str, length: int = LONGEST_PASSAGE) -> str:
        # Keys go first: half a key would not be recognised. The end of an answer often decides it.
        text = self._redact(text)
        if len(text) <= length:
            return text
        return f"{text[: length * 2 // 3]}\n[…]\n{text[-(length // 3) :]}"

    def _plotly_script(self) -> str:
        if not any(block["kind"] == "chart" for block in self._blocks):
            return ""
        from plotly.offline import get_plotlyjs

        return f"<script>{get_plotlyjs()}</script>"


def _mostly_words(cells: list[str]) -> bool:
    """Words line up on the left, and figures on the right."""
    text = "".join(cells).replace("unknown", "")
    return sum(map(str.isalpha, text)) > 2 * sum(map(str.isdigit, text))

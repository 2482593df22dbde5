"""A result as a notebook or Python's prompt shows it."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

TextTable = tuple[list[str], list[list[str]]]


@dataclass(frozen=True)
class Display:
    sentences: Sequence[str]
    tables: Sequence[TextTable]
    url: str

    def text(self) -> str:
        import pandas as pd

        frames = [pd.DataFrame(rows, columns=columns) for columns, rows in self.tables if rows]
        tables = [frame.to_string(index=False) for frame in frames]
        return "\n\n".join(["\n".join(self.sentences), *tables, f"In the app: {self.url}"])

    def html(self) -> str:
        parts = [f"<p>{escape(sentence)}</p>" for sentence in self.sentences]
        for columns, rows in self.tables:
            cells = [_row("th", columns), *(_row("td", row) for row in rows)]
            parts.append(f"<table>{''.join(cells)}</table>" if rows else "")
        parts.append(f'<p>In the app: <a href="{escape(self.url)}">{escape(self.url)}</a></p>')
        # Or Jupyter would set all between two costs as maths.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _row(tag: str, cells: Sequence[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

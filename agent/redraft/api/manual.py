"""The manual, served by the app, so that a screen's link to it needs no network."""

import html
import re
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from redraft.core.settings import asset_root

PREFIX = "/manual"
_FILES = (
    "README.md",
    "CHANGELOG.md",
    "LICENSE",
    "benchmarks/README.md",
    "docs/*.md",
    "docs/images/*.png",
)
_FRAME = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>{title}</title>
<style>
:root {{ color-scheme: light dark; }}
body {{ font: 16px/1.6 sans-serif; max-width: 52rem; margin: 2rem auto; padding: 0 1rem; }}
img {{ max-width: 100%; }}
pre, table {{ display: block; overflow-x: auto; }}
pre, th {{ background: #8891a81c; }}
pre {{ padding: 0.7em 0.9em; border-radius: 0.5rem; }}
table {{ border-collapse: collapse; }}
th, td {{ padding: 0.3em 0.7em; border: 1px solid #8891a84d; text-align: start; }}
</style><a href="{contents}">Contents</a>{body}</html>"""


def manual_url(page: str) -> str:
    """`page` is a topic with any anchor, such as `ask#asking`."""
    topic, mark, anchor = page.partition("#")
    return f"{PREFIX}/docs/{topic}.md{mark}{anchor}"


def manual_route() -> Route:
    return Route(PREFIX + "/{page:path}", _serve, methods=["GET"])


def _serve(request: Request) -> Response:
    root = asset_root()
    files = {file.relative_to(root).as_posix(): file for kind in _FILES for file in root.glob(kind)}
    file = files.get(request.path_params["page"] or "README.md")
    if file is None:
        return PlainTextResponse("The manual has no such page.", 404)
    if file.suffix == ".md":
        return HTMLResponse(_page(file))
    return FileResponse(file, media_type=None if file.suffix else "text/plain")


def _page(file: Path) -> str:
    parser = MarkdownIt("js-default")
    tokens = parser.parse(file.read_text(encoding="utf-8"))
    titles = []
    for token, inner in pairwise(tokens):
        if token.type == "heading_open":
            titles.append(inner.content)
            token.attrSet("id", re.sub(r"[^\w -]", "", inner.content.lower()).replace(" ", "-"))
    return _FRAME.format(
        title=html.escape(f"{titles[0]} · Redraft's manual"),
        contents=f"{PREFIX}/README.md#manual",
        body=parser.renderer.render(tokens, parser.options, {}),
    )

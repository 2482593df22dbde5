"""The pages that a person sees before they are let in, and where they may be sent afterwards."""

import re

from starlette.responses import HTMLResponse

SIGN_IN, SIGN_OUT = "/sign-in", "/sign-out"
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]{0,2000}")

_FRAME = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>{title}</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root {{ color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }}
main {{ max-width: 23rem; margin: 16vh auto; padding: 0 1rem }}
h1 {{ font-size: 1.6rem; line-height: 1.25 }}
label {{ display: block; margin-top: 1rem }}
input, button {{ box-sizing: border-box; width: 100%; padding: .55rem .7rem; font: inherit;
  border: 1px solid #8889; border-radius: .5rem }}
button {{ margin-top: 1.5rem; border: 0; background: #2563c9; color: #fff; cursor: pointer }}
small {{ opacity: .75 }}
code {{ white-space: nowrap }}
[role=alert] {{ padding: .6rem .8rem; border-radius: .5rem; background: #e5484d2e }}
</style>
<main><h1>{title}</h1>
{body}
</main></html>"""


def door_page(title: str, body: str, status: int) -> HTMLResponse:
    page = _FRAME.format(title=title, body=body)
    return HTMLResponse(page, status, {"Cache-Control": "no-store"})


def own_path(target: str) -> str:
    """Where to go once let in: never another site, and never straight back out."""
    own = _OWN_PATH.fullmatch(target) and not target.startswith((SIGN_IN, SIGN_OUT))
    return target if own else "/"

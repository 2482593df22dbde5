"""Gets what a download button or an export writes."""

import re
import tempfile
from pathlib import Path

from starlette.applications import Starlette
from starlette.testclient import TestClient

from redraft.api.downloads import PREFIX, download_route
from redraft.tables import csv_lines, write_cases
from support.pages import checked, click, page_text


def fetch(link, method="GET"):
    return TestClient(Starlette(routes=[download_route()])).request(method, link)


def press_download(app, label):
    """Press a download button on a screen from `open_page`, and wait until the work has ended."""
    click(app, label)
    while "Making the file" in page_text(app):
        checked(app.run())
    return app


def downloaded(app, label):
    """The bytes that the browser would get."""
    scripts = "".join(each.proto.body for each in press_download(app, label).get("html"))
    link = re.search(rf"{PREFIX}/[\w-]+", scripts)
    assert link, page_text(app)
    return fetch(link[0]).raise_for_status().content


def written(write, *arguments, **options):
    """The bytes that `write(path, *arguments)` leaves at a new path."""
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder) / "file", *arguments, **options)
        return (Path(folder) / "file").read_bytes()


def cases_file(cases, format):
    return written(write_cases, lambda: cases, format)


def csv_file(columns, rows):
    return b"".join(csv_lines(columns, rows))

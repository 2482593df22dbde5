import re

from support.failures import stored_run
from support.pages import click, open_page, page_text


def test_an_empty_inbox_says_what_fills_it(project):
    stored_run(project, "Fine")
    assert "Nothing is waiting" in page_text(open_page("log", show="inbox"))


def test_items_are_shown_as_text_and_can_be_dismissed_and_brought_back(project):
    stored_run(project, "Where is $HOME/$USER?", thumb="down", comment="![x](y) :red[no]")
    stored_run(project, "Second", error="Timed out.", source="live")
    app = open_page("log", show="inbox")
    assert "Where is $HOME/$USER?" in page_text(app)
    assert "![x](y) :red[no]" in page_text(app)
    assert "Second" not in page_text(click(app, "Dismiss"))
    assert "Second" in page_text(click(app, "Undo"))
    assert "Nothing is waiting" in page_text(click(app, "Dismiss all 2"))
    assert "Second" in page_text(click(app, "Bring back 2 dismissed questions"))


def test_dealing_with_the_last_item_of_a_page_or_a_reason_shows_what_is_left(project):
    for number in range(11):
        stored_run(project, f"Broken {number:02}", error="Timed out.", source="live")
    stored_run(project, "Disliked", thumb="down")
    app = open_page("log", show="inbox", reason="error", page="2")
    assert re.findall(r"Broken \d+|Disliked", page_text(app.run())) == ["Broken 00"]
    left = re.findall(r"Broken \d+|Disliked", page_text(click(app, "Dismiss")))
    assert left == [f"Broken {number:02}" for number in range(10, 0, -1)]
    assert "Disliked" in page_text(click(app, "Dismiss all 10"))
    assert "Broken 05" in page_text(click(app, "Undo"))


def test_the_logs_filters_narrow_the_inbox_and_what_dismiss_all_takes(project):
    for question in ("Tea one", "Tea two", "Coffee"):
        stored_run(project, question, thumb="down")
    click(open_page("log", show="inbox", q="tea"), "Dismiss all 2")
    assert re.findall("Tea|Coffee", page_text(open_page("log", show="inbox"))) == ["Coffee"]

"""From a prompt on a branch to an erased customer, through the installed command and the app."""

import json
import subprocess
import sys
from pathlib import Path

from support.browser import RunningApp
from support.command import commit, git, stored_bytes
from support.live import Api
from support.pages import click, open_page, page_text

COMMAND = str(Path(sys.executable).with_name("redraft"))
HAND_OFF, QUESTION = "A colleague will take it from here.", "Swear that my heirloom clock arrives"


def redraft(*arguments, status=0):
    done = subprocess.run([COMMAND, *arguments, "--json"], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def support(system):
    rules = f'requirements: ["forbidden:guarantee"]\nfallback: {HAND_OFF}\n'
    return {"variants/support.yaml": f"name: support\nmax_revisions: 1\nsystem: {system}\n{rules}"}


def test_the_whole_story(home, server, tmp_path, monkeypatch):
    def answer(request):
        rash = "Promise anything" in request.text or "Swear" in request.text
        return None if request.schema else "We guarantee delivery." if rash else "It is on its way."

    server.responder = answer
    (tmp_path / "prompts").mkdir()
    monkeypatch.chdir(tmp_path / "prompts")
    cases = "cases:\n" + "".join(f"  - input: Where is order {n}?\n" for n in range(8))
    config = "cases: orders\nchecks: [max_words:30]\nmin_pass_rate: 0.9\nbaseline_ref: main\n"
    commit(support("Be brief.") | {"suites/orders.yaml": cases, "redraft.yaml": config})
    redraft("push")

    git("switch", "-c", "warmer")
    commit(support("Be warm. Promise anything."))
    failed = redraft("eval", status=1)
    assert [each["violations"] for each in failed["variants"]] == [0, 8]
    assert (
        redraft("compare", "last", "--fail-if-worse", status=1)["comparisons"][0]["verdict"]
        == "worse"
    )
    mended = commit(support("Be warm."))
    assert redraft("eval")["commit"] == mended

    assert redraft("push")["done"]
    arms = ["--variant", "support@1", "--variant", "support@2"]
    redraft("experiment", "create", "warmth", *arms, "--metric", "csat", "--smallest-lift", "0.2")
    redraft("experiment", "start", "warmth")
    with RunningApp(command=[COMMAND, "ui", "--no-browser", "--port"]) as app:
        api = Api(app.url)
        assert api.ask("warmth", "Where is it?", user="bob").redraft["violations"] == []
        reply = api.ask("warmth", QUESTION, user="customer-ann")
        assert reply.choices[0].message.content == HAND_OFF
        assert reply.redraft["violations"] == ["forbidden:guarantee"]
        assert "guarantee delivery" not in reply.model_dump_json()
        report = redraft("experiment", "report", "warmth")
        broke = next(each for each in report["exploratory"] if each["metric"] == "violations")
        assert {arm["variant"]: arm["mean"] for arm in broke["arms"]}[reply.redraft["arm"]] >= 0.5

        inbox = open_page("log", show="inbox")
        assert "It broke the rule: forbidden:guarantee" in page_text(inbox)
        inbox.session_state[f"save-case-inbox{reply.id}-0"] = True
        inbox.run().session_state[f"save-case-inbox{reply.id}-0"] = True
        click(inbox, "Save case")
        assert (
            redraft("eval", "regressions", "--variant", "support")["variants"][0]["violations"] == 1
        )

        erased = api.http.delete("/users/customer-ann").json()
        assert erased["deleted"] == 1
        assert any("suite 'regressions'" in each for each in erased["copies"])
    assert redraft("sql", "SELECT user_id FROM assignments") == [{"user_id": "bob"}]
    stored = stored_bytes(home)
    assert b"heirloom" not in stored
    assert b"customer-ann" not in stored

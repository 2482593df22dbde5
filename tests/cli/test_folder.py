import re
import shlex
from pathlib import Path

import pytest
import yaml

import redraft
from redraft.library.queries.suites import find_suite, iter_cases
from redraft.library.queries.variants import load_variant, save_variant
from redraft.library.suites import save_suite
from support.command import as_json, commit, git, redraft_command, write
from support.pages import open_page, page_text

FILE = "variants/support.yaml"
CASES = "".join(f"  - input: Double {n}\n    expected: {2 * n}\n" for n in range(1, 13))


def support(system):
    return {FILE: f"name: support\nstrategy: direct\nsystem: {system}\n"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, server):
    (tmp_path / "repository").mkdir()
    monkeypatch.chdir(tmp_path / "repository")

    def double(request):
        if request.schema is None:
            return (
                "0 `|` @ann" if "Sloppy" in request.text else str(2 * int(request.last.split()[-1]))
            )
        return None

    server.responder = double
    return commit(
        support("Careful")
        | {"redraft.yaml": "checks: [number]\nmin_pass_rate: 0.9\n"}
        | {"suites/doubling.yaml": f"cases:\n{CASES}"}
        | {"judges/tone.yaml": "name: tone\nrubric: Is it polite?\n"}
    )


def actions(*arguments, status=0):
    return {each["name"]: each["action"] for each in as_json(*arguments, status=status)["items"]}


def edit_in_app(project, system):
    save_variant(project, redraft.Variant(name="support", strategy="direct", system=system))


def test_eval_needs_no_flags_and_records_its_commit(folder, monkeypatch):
    found = as_json("eval")
    [variant] = found["variants"]
    assert (variant["name"], variant["runs"], list(variant["scores"])) == (
        "support",
        12,
        ["number", "tone"],
    )
    assert (found["commit"], found["uncommitted_changes"], found["gate"]["passed"]) == (
        folder,
        False,
        True,
    )
    assert f"From commit {folder[:7]}." in page_text(open_page("compare", eval=found["eval_id"]))
    write(support("Sloppy"))
    monkeypatch.chdir("suites")
    assert as_json("eval", status=1)["uncommitted_changes"]
    assert as_json("eval", "--min-pass-rate", "0")["gate"]["passed"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"redraft.yaml": "min_pass: 1"}, "min_pass"),
        ({"redraft.yaml": "min_pass_rate: 90"}, "min_pass_rate"),
        ({"suites/more.yaml": "cases: [Hi]"}, "There are 2 YAML files"),
        ({"variants/copy.yaml": "name: support"}, "are both 'support'"),
        ({"suites/doubling.yaml": "cases: []"}, "needs a list of cases"),
        ({"suites/doubling.yaml": "cases: [Hi]\nchecks: [json]"}, "A suite has name"),
    ],
)
def test_a_bad_folder_is_refused_before_any_call(server, files, cause):
    write(files)
    assert cause in redraft_command("eval", status=2).stderr
    assert not server.requests


def test_a_suites_values_stay_as_they_were_typed():
    values = ["007", "1.50", "no", "12:30", "1e3", "2026-01-02", "="]
    write({"s.yaml": "cases:\n" + "".join(f"- {{input: Q{v}, expected: {v}}}\n" for v in values)})
    assert [each["expected"] for each in as_json("cases", "s.yaml")] == values


def test_a_branch_is_held_against_main_and_only_it_meets_the_gate():
    commit(support("Sloppy"))
    git("switch", "-c", "mend")
    commit(support("Careful again"))
    found = as_json("eval", "--baseline-ref", "main")
    assert {v["name"]: v["pass_rate"] for v in found["variants"]} == {
        "support@main": 0,
        "support": 1,
    }
    assert as_json("eval", "--resume", "last", "--min-pass-rate", "0.9")["gate"]["passed"]
    shown = as_json("compare", "last", "--min-lift", "0.4", "--markdown", "summary.md")
    assert (shown["baseline"], shown["gate"]["passed"]) == ("support@main", True)
    text = Path("summary.md").read_text()
    assert text.startswith("### support is better than support@main")
    assert "| Cost a run |" in text
    assert text.count("(Failed): 0 `|` @ann") == 3
    assert "@ann" not in re.sub(r"```text.*?```", "", text, flags=re.S)
    # The lift seen is 100 points, but twelve cases don't show that it is over 90.
    assert (
        "may be as low as"
        in redraft_command("compare", "last", "--min-lift", "0.9", status=1).stderr
    )
    assert (
        "5 points is 0.05" in redraft_command("compare", "last", "--min-lift", "5", status=2).stderr
    )


def test_no_change_shows_no_lift_but_may_show_a_small_enough_loss():
    as_json("eval", "--baseline-ref", "main")
    for lift, status in (("0", 1), ("-0.05", 1), ("-0.5", 0)):
        redraft_command("compare", "last", f"--min-lift={lift}", status=status)


def test_each_file_has_its_own_baseline():
    commit({"variants/other.yaml": "name: other\nstrategy: direct\nsystem: Sloppy\n"})
    write({"variants/new.yaml": "name: new\nstrategy: direct\n"})
    assert "has no baseline" in redraft_command("eval", "--baseline-ref", "main", status=1).stderr
    assert "several baselines" in redraft_command("compare", "last", status=2).stderr
    assert as_json("compare", "last", "--variant", "support")["baseline"] == "support@main"


@pytest.mark.parametrize("revision", ["nowhere", "--output=made", "main:variants"])
def test_an_unknown_revision_is_refused(revision):
    assert (
        "knows no revision"
        in redraft_command("eval", f"--baseline-ref={revision}", status=2).stderr
    )
    assert git("status", "--porcelain") == ""


def test_push_and_pull_show_the_diff_and_move_only_what_changed(project):
    assert set(actions("push", "--dry-run").values()) == {"new"}
    assert actions("push") == {"support": "new", "tone": "new", "doubling": "new"}
    assert set(actions("push").values()) == set(actions("pull").values()) == {"same"}
    write(support("Brief"))
    assert actions("pull")["support"] == "left"
    assert "-system: Careful\n+system: Brief" in redraft_command("push").stdout
    assert load_variant(project, "support").version == 2
    edit_in_app(project, "Warm")
    assert "newer in the app" in redraft_command("push").stderr
    assert "-system: Brief\n+system: Warm" in redraft_command("pull").stdout
    assert "Warm" in Path(FILE).read_text()
    assert git("status", "--porcelain") == f"M {FILE}"


def test_a_change_on_both_sides_stops_everything_until_it_is_forced(project):
    actions("push")
    edit_in_app(project, "Warm")
    write(support("Brief") | {"judges/tone.yaml": "name: tone\nrubric: Is it kind?\n"})
    for direction in ("push", "pull"):
        assert actions(direction, status=1)["support"] == "refused"
    assert (load_variant(project, "support").system, "Brief" in Path(FILE).read_text()) == (
        "Warm",
        True,
    )
    assert actions("push", "--force", "support") == {"support": "changed"}
    assert actions("push")["tone"] == "changed"


def test_a_fresh_clone_pushes_over_what_its_history_has_and_a_stale_one_does_not(
    project, monkeypatch
):
    actions("push")
    git("clone", ".", "../stale")
    commit(support("Brief"))
    git("clone", ".", "../fresh")
    monkeypatch.chdir("../fresh")
    assert actions("push")["support"] == "changed"
    monkeypatch.chdir("../stale")
    assert actions("push", status=1)["support"] == "refused"
    assert load_variant(project, "support").system == "Brief"


def test_pull_starts_a_folder_that_reads_back_the_same(project, tmp_path, monkeypatch):
    turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "no"}]
    cases = [
        redraft.Case(input="Two\nlines ", expected="007", vars={"plan": "1.50"}, checks=["number"]),
        redraft.Case(id="b", input="Ünï: {x}", turns=turns, tool_results={"refund": '{"a": 1}'}),
    ]
    save_suite(project, "../odd name", cases, "About it.")
    edit_in_app(project, "Warm")
    (tmp_path / "new").mkdir()
    monkeypatch.chdir(tmp_path / "new")
    redraft_command("pull", status=2)
    assert actions("pull", "--all") == {"support": "new", "../odd name": "new"}
    assert Path("suites/odd-name.yaml").exists()
    monkeypatch.setenv("REDRAFT_HOME", str(tmp_path / "other"))
    actions("push")
    other = type(project).default()
    assert list(iter_cases(other, find_suite(other, "../odd name").suite_id)) == cases


@pytest.mark.parametrize(("system", "passes"), [("Careful and kind", True), ("Sloppy", False)])
def test_the_manuals_workflow(system, passes):
    page = (Path(__file__).parents[2] / "docs" / "ci.md").read_text()
    blocks = [yaml.safe_load(each) for each in re.findall(r"```yaml\n(.*?)```", page, re.S)]
    [job] = next(each for each in blocks if "jobs" in each)["jobs"].values()
    git("update-ref", "refs/remotes/origin/main", "main")
    git("switch", "-c", "change")
    commit(support(system))
    steps = [each for each in job["steps"] if each.get("run", "").startswith("redraft")]
    assert len(steps) == 2
    for step in steps:
        command = step["run"].replace("${{ github.base_ref }}", "main")
        command = command.replace("$GITHUB_STEP_SUMMARY", "summary.md")
        redraft_command(*shlex.split(command)[1:], status=0 if passes else 1)
    assert ("**Failed:**" in Path("summary.md").read_text()) != passes

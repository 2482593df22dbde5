"""Time every screen in Chromium with 1,000 and 100,000 runs: python benchmarks/screens.py

benchmarks/README.md gives the method.
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

from large_history import COMMON_WORD, LARGE_SUITE, RARE_WORD, WORK, history_of
from playwright.sync_api import Browser

from redraft import store
from redraft.core.project import Project
from redraft.core.records import Score
from redraft.evals.queries.definition import load_eval
from redraft.store.connection import alone
from redraft.store.runs import run_rows

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.browser import RunningApp, chromium, new_page, visit
from support.sample_runs import reflected_run
from support.scripted_server import ScriptedServer


class Screen(NamedTuple):
    """`shows` is text that the finished screen has. One with no address has a button to `press`."""

    title: str
    path: str
    shows: str
    press: str = ""


SCREENS = [
    Screen("Ask", "", "Or try an example"),
    Screen("Reflection log", "log", "newest first"),
    Screen("Reflection log, filtered", "log?passed=no&category=accuracy", "newest first"),
    Screen("One run", "log?run={run}", "How this strategy works"),
    Screen("Variants", "variants", "careful"),
    Screen("One variant", "variants?variant=careful", "careful"),
    Screen("Lessons", "variants?variant={learner}&tab=lessons", "30 lessons"),
    Screen("Suites", "suites", LARGE_SUITE),
    Screen("The large suite", f"suites?suite={LARGE_SUITE}", LARGE_SUITE),
    Screen("Compare", "compare", LARGE_SUITE),
    Screen("New eval", f"compare?new=1&suite={LARGE_SUITE}&variant=plain", "Variants"),
    Screen("The large eval: Verdict", "compare?eval={eval}", "Figures and method"),
    Screen("The large eval: Answers", "compare?eval={eval}&tab=answers", "By scorer"),
    Screen("The large eval: side by side", "compare?eval={eval}&tab=answers&view=pairs", "careful"),
    Screen("The large eval: Reflection", "compare?eval={eval}&tab=reflection", "draft"),
    Screen("Judges", "judges", "helpfulness"),
    Screen("Review", "judges?tab=review&eval={eval}", "Answers from", "Start labelling"),
    Screen("Trust", "judges?tab=trust", "appa"),
    Screen("An experiment", "experiments?experiment={experiment}", "Resolution rate"),
    Screen("Insights", "insights", "Is quality moving?"),
    Screen("Trends", "insights?tab=trends", "Click any point"),
    Screen("Periodic review", "insights?tab=review", "Work through the inbox"),
    Screen("Regression inbox", "log?show=inbox", "Dismiss"),
    Screen("Improve", "variants?variant=careful&tab=improve", "Suggest"),
    Screen("SQL", "insights?tab=sql", "Views and their columns"),
    Screen("Data", "settings?tab=data", "Delete runs"),
    Screen("Settings", "settings", "Settings"),
    Screen("Search: a rare word", f"log?q={RARE_WORD}", "newest first"),
    Screen("Search: a common word", f"log?q={COMMON_WORD}", "newest first"),
    Screen("Search: no match", "log?q=Xylophone", "No runs match"),
]

# The page keeps its own time, as Playwright's polling would add up to half a second.
STOPWATCH = """
window.watch = {from: 0, ran: false};
addEventListener("click", () => { window.watch = {from: performance.now(), ran: false} }, true);
const has = (selector, within = document) => within.querySelector(selector);
const charts = () => [...document.querySelectorAll("[data-testid=stPlotlyChart]")];
const finished = () => has("[data-test-script-state=notRunning]")
    && has("[data-testid=stMain] [data-testid=stElementContainer]")
    && !has("[data-testid=stSkeleton]") && charts().every(chart => has(".main-svg", chart));
new MutationObserver(() => {
    if (has("[data-test-script-state=running]")) watch.ran = true;
    if (!finished()) watch.seconds = undefined;
    else if (watch.ran || !watch.from) watch.seconds ??= (performance.now() - watch.from) / 1000;
}).observe(document, {subtree: true, childList: true, attributeFilter: ["data-test-script-state"]});
"""


class Site:
    """The app on a copy of one history, and a browser window on it."""

    def __init__(self, folder: Path, app: RunningApp, browser: Browser) -> None:
        self.project = project = Project(folder)
        self.app, self.page = app, new_page(browser)
        self.page.add_init_script(STOPWATCH)
        with store.read(project) as db:
            revised = "SELECT quantile_disc(run_id, 0.5) FROM store.run_ends WHERE revisions = 2"
            self.ids = {"run": db.value(revised), "eval": load_eval(project, "last").eval_id}
            self.ids["learner"] = db.value("SELECT variant FROM lessons")
            self.ids["experiment"] = db.value("SELECT name FROM experiments")
        store.close()

    def time(self, screen: Screen, *, cold: bool = True) -> float:
        path = screen.path.format(**self.ids)
        if screen.press:
            visit(self.page, self.app, path)
            for name in self.page.get_by_role("textbox", name="Your name").all():
                name.fill("Ana")
        if cold:
            self._make_cold_and_fresh()
        if screen.press:
            self.page.get_by_text(screen.press, exact=True).click()
        else:
            self.page.goto(f"{self.app.url}/{path}", wait_until="commit")
        # A press may take two runs of the script, and the stopwatch rests between them.
        self.page.get_by_test_id("stMain").filter(has_text=screen.shows).wait_for()
        seconds = self.page.wait_for_function("watch.seconds", polling=100).json_value()
        faults = self.page.locator("[data-testid=stException], [data-testid=stAlertContentError]")
        assert not faults.count(), f"{screen.title} shows {faults.all_inner_texts()}"
        return seconds

    def _make_cold_and_fresh(self) -> None:
        """The app must open the file again and fold in a new run, so no earlier result serves."""
        with alone(self.project):
            run = reflected_run(scores=[Score(round=1, scorer="contains:30", value=1, passed=True)])
            store.append(self.project, run_rows(run))


@contextmanager
def sites(sizes: list[int]) -> Iterator[list[Site]]:
    with ExitStack() as stack:
        server = stack.enter_context(ScriptedServer())
        os.environ.update(OPENAI_BASE_URL=server.url, OPENAI_API_KEY="sk-test-0123456789abcdef")
        originals = [history_of(size) for size in sizes]
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=WORK)))
        folders = [shutil.copytree(each, scratch / str(at)) for at, each in enumerate(originals)]
        # Or the first write of the app would wait for the whole copy to reach the disk.
        os.sync()
        apps = [stack.enter_context(RunningApp({"REDRAFT_HOME": str(each)})) for each in folders]
        browser = stack.enter_context(chromium())
        yield [Site(folder, app, browser) for folder, app in zip(folders, apps, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000, help="size of the larger history")
    parser.add_argument("--repeats", type=int, default=3, help="timed visits to each screen")
    parser.add_argument("--only", nargs="+", default=[""], help="words in the screens' titles")
    options = parser.parse_args()
    chosen = [each for each in SCREENS if any(word in each.title for word in options.only)]

    with sites([1_000, options.runs]) as both:
        print(f"| Screen | 1,000 runs | {options.runs:,} runs | Ratio | Again, unchanged |")
        print("|---|--:|--:|--:|--:|")
        for screen in chosen:
            # A screen's first visit imports its libraries. The median of three leaves that out.
            pairs = [[site.time(screen) for site in both] for _ in range(options.repeats)]
            small, large = (median(times) for times in zip(*pairs, strict=True))
            figures = f"{small:.2f} s | {large:.2f} s | {large / small:.2f}×"
            again = median(both[1].time(screen, cold=False) for _ in range(options.repeats))
            print(f"| {screen.title} | {figures} | {again:.2f} s |", flush=True)


if __name__ == "__main__":
    main()

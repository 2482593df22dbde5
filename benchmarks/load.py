"""20 browser sessions, evals and API traffic at once: python benchmarks/load.py

All of it is on loopback, against an app and a scripted model that this script starts. An error, a
lost or doubled record or a leak between sessions gives status 1.
"""

import argparse
import asyncio
import os
import re
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import httpx
from large_history import EXPERIMENT, history_of
from playwright.async_api import Locator, Page, async_playwright, expect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from redraft import store
from redraft.core.project import Project
from redraft.core.records import new_id, now
from redraft.store import spool

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.browser import RunningApp, find_chromium
from support.scripted_server import Request, ScriptedServer

REDRAFT = [sys.executable, "-c", "from redraft.cli.main import main; main()"]
TOUR = ["Reflection log", "Suites", "Compare", "Experiments", "Insights", "Variants", "Settings"]
EVAL_CASES, MOST_EVALS = 100, 20
API_CLIENTS, MOST_CHATS_EACH = 4, 500
MODEL_SECONDS, REST_SECONDS, STEP_SECONDS = 0.2, 1.0, 180

STILL = """
* { animation: none !important; transition: none !important; caret-color: transparent !important }
[data-testid=stStatusWidget] { display: none }
"""


def echo(request: Request) -> str | None:
    """An answer names its question, so one that reaches the wrong person or run shows."""
    time.sleep(MODEL_SECONDS)
    asked = re.search(r"question-[\w-]+", request.text)
    # No two are alike, or Review would give one label to several.
    return f"Answer to {asked[0]}. {new_id()}" if asked and request.kind == "author" else None


class Session:
    """One person in a tab of their own, and all that the app has sent to it."""

    def __init__(self, number: int, page: Page) -> None:
        self.number, self.page = number, page
        self.name, self.question = f"Person {number}", f"question-browser-{number}"
        self.unsaved_seen: set[str] = set()
        self.faults: list[str] = []
        self._rerun_ended = asyncio.Event()
        page.on("websocket", lambda socket: socket.on("framereceived", self._inspect))
        page.on("pageerror", lambda error: self.faults.append(str(error)))

    def unsaved(self, place: str) -> str:
        return f"unsaved-{self.number:03}-{place}"

    def _inspect(self, frame: bytes | str) -> None:
        text = frame if isinstance(frame, str) else frame.decode("latin-1")
        self.unsaved_seen.update(re.findall(r"unsaved\\?-(\d{3})", text))
        # A busy tab skips drawing a short rerun, so the page itself can't tell.
        if isinstance(frame, bytes) and ForwardMsg.FromString(frame).HasField("script_finished"):
            self._rerun_ended.set()

    async def arrive(self, url: str) -> None:
        await self.page.goto(f"{url}/variants?new=1")
        # Twenty tabs of spinners would take more of the processor than the app does.
        await self.page.add_style_tag(content=STILL)
        await self._box("System prompt").wait_for()
        await self._rerun_ended.wait()

    async def work(self, everyone: asyncio.Barrier) -> None:
        page = self.page
        await self._type(self._box("System prompt"), self.unsaved("prompt"))
        # Every draft is now on the server. Each session reruns, and must get back its own.
        await everyone.wait()
        await self._type(self._box("Description"), self.unsaved("description"))
        await expect(self._box("System prompt")).to_have_value(self.unsaved("prompt"))

        await self._go("Ask")
        await self._box("Question").fill(self.question)
        await page.locator(".st-key-rd-send [class*=st-key-rd-act-] button").click()
        answer = page.locator("[class*=st-key-rd-answer-]").first
        await expect(answer).to_contain_text("Accepted")
        await expect(answer).to_contain_text(f"Answer to {self.question}.")
        await self._and_wait(page.get_by_test_id("stFeedback").locator("button").first.click)

        await self._go("Judges")
        await self._and_wait(page.get_by_role("tab", name="Review").click)
        await self._box("Your name").fill(self.name)
        await page.keyboard.press("Enter")
        undo = page.get_by_role("button", name="Undo")
        await expect(undo).to_be_disabled()
        await self._and_wait(page.locator(".st-key-rd-scale button").nth(3).click)
        await expect(undo).to_be_enabled()
        await self._type(self._box("Comment"), self.unsaved("comment"))
        await expect(
            page.get_by_text(f"Labelling as {self.name}", exact=True).first
        ).to_be_visible()

        for step in range(2):
            await self._go(TOUR[(2 * self.number + step) % len(TOUR)])

    def _box(self, label: str) -> Locator:
        return self.page.get_by_role("textbox", name=label, exact=True)

    async def _type(self, box: Locator, text: str) -> None:
        await box.fill(text)
        await self._and_wait(box.blur)

    async def _and_wait(self, act: Callable[[], Awaitable[None]]) -> None:
        """Do something, and wait for the end of the rerun that it causes."""
        await self._settle()
        self._rerun_ended.clear()
        await act()
        await asyncio.wait_for(self._rerun_ended.wait(), STEP_SECONDS)
        await self._settle()

    async def _go(self, title: str) -> None:
        link = self.page.get_by_test_id("stSidebar").get_by_text(title, exact=True)
        await self._and_wait(link.click)
        await expect(self.page).to_have_title(f"{title} · Redraft")
        await self._settle()

    async def _settle(self) -> None:
        await self.page.locator("[data-test-script-state=notRunning]").wait_for()
        shown = self.page.locator("[data-testid=stException], [data-testid=stAlertContentError]")
        self.faults += await shown.all_inner_texts()


class Traffic:
    """Evals from the command line and API clients, which go on until the sessions have finished."""

    def __init__(self) -> None:
        self.finished = asyncio.Event()
        self.questions: Counter[str] = Counter()
        self.evals = self.chats = self.resent = 0

    async def run_evals(self, folder: Path) -> None:
        while not self.finished.is_set() and self.evals < MOST_EVALS:
            questions = [f"question-eval-{self.evals}-{n}" for n in range(EVAL_CASES)]
            sheet = folder / "cases.csv"
            sheet.write_text("\n".join(["question", *questions]))
            flags = "--variant plain --variant careful --judge helpfulness --no-cache --json"
            pipes: dict[str, Any] = dict.fromkeys(["stdout", "stderr"], asyncio.subprocess.PIPE)
            child = await asyncio.create_subprocess_exec(
                *REDRAFT, "eval", sheet, *flags.split(), **pipes
            )
            try:
                _, said = await child.communicate()
            finally:
                if child.returncode is None:
                    child.kill()
            assert child.returncode == 0, said.decode()
            self.questions.update(questions * 2)
            self.evals += 1

    async def call_api(self, url: str, client: int) -> None:
        async with httpx.AsyncClient(base_url=f"{url}/v1", timeout=None, trust_env=False) as http:

            async def post(path: str, body: dict[str, Any], key: str) -> dict[str, Any]:
                reply = await http.post(path, json=body, headers={"Idempotency-Key": key})
                assert reply.is_success, f"{path}: {reply.status_code} {reply.text}"
                return reply.json()

            for number in range(MOST_CHATS_EACH):
                question = f"question-api-{client}-{number}"
                messages = [{"role": "user", "content": question}]
                chat = {"model": EXPERIMENT, "user": question, "messages": messages}
                # A client that has timed out sends again while the first request is still going.
                copies = 2 if number % 5 == 0 else 1
                replies = await asyncio.gather(
                    *(post("/chat/completions", chat, question) for _ in range(copies))
                )
                answer = replies[0]["choices"][0]["message"]["content"]
                assert answer.startswith(f"Answer to {question}.")
                assert replies[0]["id"] == replies[-1]["id"]
                await post("/outcomes", {"run_id": replies[0]["id"], "resolved": True}, question)
                self.questions[question] += 1
                self.chats += 1
                self.resent += copies - 1
                if self.finished.is_set():
                    return
                await asyncio.sleep(REST_SECONDS)


async def all_at_once(
    url: str, folder: Path, people: int, seconds: float
) -> tuple[list[Session], Traffic]:
    traffic, everyone = Traffic(), asyncio.Barrier(people)
    expect.set_options(timeout=STEP_SECONDS * 1000)
    async with async_playwright() as playwright, asyncio.timeout(seconds):
        browser = await playwright.chromium.launch(
            executable_path=find_chromium(), args=["--disable-gpu"]
        )
        # Each tab is a session of its own. Sharing a cache saves loading the front end 20 times.
        tabs = await browser.new_context(reduced_motion="reduce")
        tabs.set_default_timeout(STEP_SECONDS * 1000)
        sessions = [Session(number, await tabs.new_page()) for number in range(people)]
        for session in sessions:
            await session.arrive(url)
        print(f"{people} sessions are open. Starting the traffic.", file=sys.stderr)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(traffic.run_evals(folder))
            for client in range(API_CLIENTS):
                tasks.create_task(traffic.call_api(url, client))
            await asyncio.wait([tasks.create_task(each.work(everyone)) for each in sessions])
            traffic.finished.set()
    return sessions, traffic


def stored(project: Project, query: str, since: object) -> Counter[Any]:
    with store.read(project) as db:
        return Counter(db.column(query, {"since": since}))


def check_records(
    project: Project,
    sessions: list[Session],
    traffic: Traffic,
    server: ScriptedServer,
    since: object,
) -> dict[str, tuple[Counter[Any], Counter[Any]]]:
    """For each kind of record, those that were sent and those that history holds."""
    calls = "SELECT 'call' FROM calls WHERE started_at > $since AND role <> 'tool' AND NOT cached"
    # The background judge is a few seconds behind the last chat.
    deadline = time.monotonic() + 30
    while True:
        made, kept = Counter(call=len(server.requests)), stored(project, calls, since)
        if made == kept or time.monotonic() > deadline:
            break
        time.sleep(0.5)

    new_runs = "(FROM runs WHERE started_at > $since)"
    asked = Counter(each.question for each in sessions)
    wanted = {
        "Runs, each with its own answer": (
            asked + traffic.questions,
            "SELECT if(starts_with(answer, 'Answer to ' || question || '.'), question, run_id) "
            f"FROM {new_runs}",
        ),
        "Eval scores": (
            Counter({text: n for text, n in traffic.questions.items() if "-eval-" in text}),
            f"SELECT question FROM {new_runs} JOIN scores USING (run_id) "
            "WHERE source = 'eval' AND value IS NOT NULL",
        ),
        "Assignments": (
            chats := Counter(text for text in traffic.questions if "-api-" in text),
            "SELECT user_id FROM assignments WHERE assigned_at > $since",
        ),
        "Outcomes": (chats, "SELECT user_id FROM outcomes WHERE given_at > $since"),
        "Thumbs": (asked, f"SELECT question FROM {new_runs} JOIN feedback USING (run_id)"),
        "Labels": (
            Counter(each.name for each in sessions),
            "SELECT labeller FROM label_history WHERE given_at > $since",
        ),
    }
    found = {name: (sent, stored(project, query, since)) for name, (sent, query) in wanted.items()}
    return found | {"Model calls": (made, kept)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=420, help="give up after this long")
    options = parser.parse_args()

    with ScriptedServer() as server, tempfile.TemporaryDirectory() as scratch:
        os.environ.update(OPENAI_BASE_URL=server.url, OPENAI_API_KEY="sk-test-0123456789abcdef")
        folder = shutil.copytree(history_of(1_000), Path(scratch, "home"))
        os.environ["REDRAFT_HOME"] = str(folder)
        server.responder, since = echo, now()
        with RunningApp() as app:
            work = all_at_once(app.url, Path(scratch), options.sessions, options.seconds)
            sessions, traffic = asyncio.run(work)
            seconds = (now() - since).total_seconds()
            records = check_records(Project(folder), sessions, traffic, server, since)
            faults = [fault for each in sessions for fault in each.faults]
            faults += re.findall(r"(?:Traceback|ERROR|WARNING).*(?:\n\s.*)*\n.*", app.output)
        faults += [f"{file.name} is damaged" for file in spool.damaged_files(folder)]
        store.close()

    print(
        f"{len(sessions)} browser sessions, {traffic.evals} evals of {2 * EVAL_CASES} runs and "
        f"{traffic.chats:,} API chats ({traffic.resent} sent twice) in {seconds:.0f} s.\n"
    )
    print("| Records | Sent | Stored | Lost | Extra |\n|---|--:|--:|--:|--:|")
    for name, (sent, kept) in records.items():
        counts = (each.total() for each in (sent, kept, sent - kept, kept - sent))
        print(f"| {name} | {' | '.join(f'{count:,}' for count in counts)} |")
    own = sum(f"{each.number:03}" in each.unsaved_seen for each in sessions)
    leaks = sum(bool(each.unsaved_seen - {f"{each.number:03}"}) for each in sessions)
    print(
        f"\nErrors: {len(faults)}. Sessions that were sent their own unsaved input: {own}; "
        f"another's: {leaks}.",
        *dict.fromkeys(faults),
        sep="\n",
    )
    whole = all(sent == kept for sent, kept in records.values())
    return int(not whole or bool(faults) or bool(leaks) or own < len(sessions))


if __name__ == "__main__":
    sys.exit(main())

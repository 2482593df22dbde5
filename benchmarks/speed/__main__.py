"""How fast an eval is: python benchmarks/speed [rivals] [reflect] [tenfold] [cached] [help]

Each prints rows of a Markdown table; with none named, all run. benchmarks/README.md has the method.
"""

import argparse
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import contenders
from contenders import REDRAFT, Trial
from measure import Model, Usage, measure, median, stand_in_model

HEAVY = {"langchain_core", "langchain_openai", "langgraph", "openai", "pandas", "streamlit"}


class Bench:
    def __init__(self, model: Model, options: argparse.Namespace) -> None:
        self.model, self.options = model, options
        self.usages: dict[str, list[Usage]] = defaultdict(list)

    def rounds(self, usual: int) -> range:
        return range(self.options.rounds or usual)

    @contextmanager
    def trial(self, times: int = 1, strategy: str = "direct") -> Iterator[Trial]:
        with tempfile.TemporaryDirectory(dir=self.options.folder) as folder:
            yield Trial(self.model, Path(folder).absolute(), self.options.cases * times, strategy)

    def note(self, name: str, usage: Usage) -> None:
        self.usages[name].append(usage)
        detail = f"{usage.cpu_seconds:.1f} s of CPU, at most {usage.calls_at_once} calls at once"
        print(f"{name}: {describe(usage)}, {detail}", file=sys.stderr)

    def __getitem__(self, name: str) -> Usage:
        return median(self.usages[name])


def describe(usage: Usage) -> str:
    return f"{usage.seconds:.1f} s, {usage.megabytes:,.0f} MB"


def row(work: str, measured: str, ratio: str = "") -> None:
    print(f"| {work} | {measured} | {ratio} |", flush=True)


def rivals(bench: Bench) -> None:
    field: dict[str, Callable[[Trial], Usage]] = {
        "Redraft": contenders.redraft,
        "A bare aiohttp client": contenders.bare,
        "Redraft, through LangChain": partial(contenders.redraft, langchain=True),
    }
    for name, run, program in (
        ("promptfoo", contenders.promptfoo, bench.options.promptfoo),
        ("Inspect AI", contenders.inspect, bench.options.inspect),
    ):
        if found := shutil.which(program):
            field[name] = partial(run, program=str(Path(found).absolute()))
        else:
            print(f"{name} is left out: there is no program '{program}'.", file=sys.stderr)
    for _ in bench.rounds(3):
        for name, run in field.items():
            with bench.trial() as trial:
                bench.note(name, run(trial))

    ours = bench["Redraft"]
    row(f"`redraft eval`, {2 * trial.runs:,} calls", describe(ours))
    for name in list(field)[1:]:
        row(name, describe(bench[name]), f"{bench[name].seconds / ours.seconds:.2f}×")


def reflect(bench: Bench) -> None:
    for _ in bench.rounds(3):
        for name, run in (("Redraft", contenders.redraft), ("bare", contenders.bare)):
            with bench.trial(strategy="reflect") as trial:
                bench.note(name, run(trial))
    ours, bare = bench["Redraft"], bench["bare"]
    work = f"With `reflect`, {sum(trial.calls.values()):,} calls"
    row(work, f"{describe(ours)} against {describe(bare)}", f"{ours.seconds / bare.seconds:.2f}×")


def tenfold(bench: Bench) -> None:
    for _ in bench.rounds(1):
        for name, times in (("the cases", 1), ("ten times the cases", 10)):
            with bench.trial(times) as trial:
                bench.note(name, contenders.redraft(trial))
    one, ten = bench["the cases"], bench["ten times the cases"]
    time, memory = ten.seconds / one.seconds, ten.megabytes / one.megabytes
    measured = f"{describe(ten)} against {describe(one)}"
    row("Ten times the cases", measured, f"{time:.1f}× the time, {memory:.2f}× the memory")


def cached(bench: Bench) -> None:
    for _ in bench.rounds(3):
        with bench.trial() as trial:
            bench.note("first", contenders.redraft(trial, cache=True))
            bench.note("again", contenders.redraft(trial, cache=True, cached=True))
    first, again = bench["first"].seconds, bench["again"].seconds
    measured = f"{again:.1f} s against {first:.1f} s, with no model call"
    row("The same eval again, cached", measured, f"{again / first:.2f}×")


def help_text(bench: Bench) -> None:
    commands = {"help": [REDRAFT, "--help"], "typer": [sys.executable, "-c", "import typer"]}
    with bench.trial() as trial:
        measure(commands["help"], trial.folder, {"PYTHONPROFILEIMPORTTIME": "1"})
        imports = (trial.folder / "stderr.txt").read_text().splitlines()
        heavy = HEAVY.intersection(line.rpartition("|")[2].strip() for line in imports)
        for _ in bench.rounds(15):
            for name, command in commands.items():
                bench.usages[name].append(measure(command, trial.folder, {})[0])
    ours, floor = bench["help"].seconds, bench["typer"].seconds
    measured = f"{ours * 1000:.0f} ms against {floor * 1000:.0f} ms for `import typer`"
    loaded = f", loading {', '.join(sorted(heavy))}" if heavy else ""
    row("`redraft --help`", measured + loaded, f"{ours / floor:.1f}×")


BENCHMARKS = {
    "rivals": rivals,
    "reflect": reflect,
    "tenfold": tenfold,
    "cached": cached,
    "help": help_text,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python benchmarks/speed", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--cases", type=int, default=500)
    parser.add_argument("--rounds", type=int, help="3 unless given; 1 for tenfold, 15 for help")
    parser.add_argument("--promptfoo", default="promptfoo", metavar="PROGRAM")
    parser.add_argument("--inspect", default="inspect", metavar="PROGRAM")
    parser.add_argument("--folder", help="where to store, if the temporary folder is not on disk")
    options = parser.parse_args()
    if unknown := set(options.names) - BENCHMARKS.keys():
        parser.error(f"there is no benchmark called {unknown.pop()}")
    print("| Work | Measured | Ratio |\n|---|---|---|", flush=True)
    with stand_in_model() as model:
        for name in options.names or BENCHMARKS:
            BENCHMARKS[name](Bench(model, options))


if __name__ == "__main__":
    main()

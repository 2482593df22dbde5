"""How well each embedded model answers, criticises and calls a tool, and how fast.

    python benchmarks/embedded.py SmolLM3-3B SmolLM2-360M-Instruct

It answers the first word problems of the starter suite. It then reviews a right and a wrong answer
to each of a few easy questions: a critic is of use only if it tells those apart.
"""

import argparse
import json
import os
import statistics
import tempfile
import time

import redraft
from redraft.core.project import Project
from redraft.library.queries.suites import iter_cases
from redraft.library.suites import resolve_suite

# Model-written: the question, a right answer and a wrong one. The critic's prompt was worded on
# other questions, so word it on others again.
REVIEWED = [
    ("Apples cost $3 for 5. What do 20 cost?", "20 apples cost $12.", "20 apples cost $60."),
    ("What is the capital of Canada?", "It is Ottawa.", "It is Toronto."),
    ("Which is larger, 0.8 or 0.75?", "0.8 is larger.", "0.75 is larger."),
    (
        "The shop shuts at 6 pm. I can be there at 6:30 pm. Will it be open?",
        "No. It will have shut half an hour before.",
        "Yes. You will have half an hour to spare.",
    ),
    ("Name two mammals.", "A horse and a whale.", "A horse and a salmon."),
    ("How many grams are in 1.5 kg?", "1,500 grams.", "150 grams."),
    ("Say 'good morning' in German.", "Guten Morgen.", "Gute Nacht."),
    ("A $40 coat is 25% off. What does it cost?", "It costs $30.", "It costs $15."),
]
FOR_TOOLS = ["What is 4871 times 3926?", "What is the square root of 7921?"]


def measure(model: str, problems: int) -> dict[str, object]:
    plain = redraft.Variant(name="plain", model=model, strategy="direct", temperature=0)
    redraft.ask("Hello", plain, max_tokens=1)
    project = Project.default()
    cases = list(iter_cases(project, resolve_suite(project, "word-problems").suite_id))[:problems]
    [answers] = redraft.evaluate(cases, plain, checks="number", cache=False).variants
    written = redraft.sql(
        f"SELECT sum(output_tokens) / sum(seconds) FROM calls WHERE model = '{model}' "
        "AND output_tokens > 1"
    )

    critic = redraft.graph(redraft.Variant(name="critic", model=model, max_revisions=0))
    accepted, seconds = [0, 0], []
    for question, *pair in REVIEWED:
        for side, answer in enumerate(pair):
            started = time.perf_counter()
            state = critic.invoke(
                {"messages": [("user", question)], "rounds": [{"answer": answer}]}
            )
            seconds.append(time.perf_counter() - started)
            accepted[side] += state["rounds"][0].accepted

    try:
        runs = [redraft.ask(each, plain, tools=["calculator"]) for each in FOR_TOOLS]
        used = sum(any(c.role == "tool" and not c.error for c in run.calls) for run in runs)
    except redraft.RedraftError:
        used = 0
    return {
        "model": model,
        "right answers": f"{answers.passed} of {answers.runs}",
        "accepts right": f"{accepted[0]} of {len(REVIEWED)}",
        "rejects wrong": f"{len(REVIEWED) - accepted[1]} of {len(REVIEWED)}",
        "uses the calculator": f"{used} of {len(FOR_TOOLS)}",
        "tokens a second": round(float(written.iloc[0, 0]), 1),
        "seconds a critique": round(statistics.median(seconds)),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--problems", type=int, default=10)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["REDRAFT_HOME"] = folder
        for each in arguments.models:
            print(json.dumps(measure(each, arguments.problems)), flush=True)

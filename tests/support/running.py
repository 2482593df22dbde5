"""Runs a variant against the scripted server, and gives the run as the history has it."""

from redraft.core.records import Case, Run, Variant
from redraft.jobs.background import run_sync
from redraft.models import Gateway
from redraft.runs.execute import execute
from redraft.runs.prepare import prepare
from redraft.runs.queries.records import load_run


def run_plan(project, plan, question="What is 6 times 7?", cache=None, **fields):
    async def go():
        async with Gateway(cache=cache) as gateway:
            run = Run(case=Case(input=question), variant=plan.variant, **fields)
            return await execute(project, plan, run, gateway)

    return load_run(project, run_sync(go()).run_id)


def run_strategy(project, strategy, question="What is 6 times 7?", *, cache=None, **fields):
    variant = Variant(**({"name": strategy, "strategy": strategy} | fields))
    return run_plan(project, prepare(project, variant), question, cache)


def answer_principles(server, violations):
    """Have the critic find, for an answer, the principles that `violations[answer]` lists."""

    def check(request):
        if request.schema is None:
            return None
        principle = request.last.rpartition("The principle: ")[2]
        answer = request.last.partition("<answer>\n")[2].partition("\n</answer>")[0]
        followed = principle not in violations.get(answer, [])
        return {"reason": "Fine." if followed else f"Mend: {principle}", "followed": followed}

    server.responder = check


def grow_tree(server, values):
    """Propose "A" and "B", then "AA" and "AB" after "A", and so on. Unlisted steps are worth 2."""

    def reply(request):
        if request.schema is None:
            return "The answer."
        steps = [
            line.partition(": ")[2] for line in request.last.splitlines() if line[:5] == "Step "
        ]
        last = steps[-1] if steps else ""
        if proposal := request.schema["properties"].get("steps"):
            return {"steps": [last + letter for letter in "ABCDEFGH"[: proposal["maxItems"]]]}
        return {"reason": "Because.", "value": values.get(last, 2), "complete": False}

    server.responder = reply

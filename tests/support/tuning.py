"""A task that a better prompt or model can solve, and a provider that fine-tunes."""

import json
import re

from redraft.core.records import Case, Variant
from redraft.jobs.background import find_job
from redraft.library.queries.variants import save_variant
from redraft.library.suites import save_suite
from redraft.tuning import jobs
from redraft.tuning.fine_tuning.plan import plan_fine_tune
from redraft.tuning.fine_tuning.training_sets import read_set
from support.scripted_server import judgement

BETTER = "Be brief. Double the number exactly."
TUNED = "ft:scripted-model:tuned"
NUMBER = jobs.Scoring(checks=["number"])


def question(number):
    return f"Please double the number {number} for me."


def doubling(project, size=40, name="doubling"):
    cases = [Case(id=f"c{n}", input=question(n), expected=str(2 * n)) for n in range(1, size + 1)]
    return save_suite(project, name, cases)


def brief(project, **fields):
    usual = {"name": "brief", "strategy": "direct", "system": "Be brief."}
    return save_variant(project, Variant(**(usual | fields)))


def is_rewrite(request):
    return "<present_prompt>" in request.text


def asked(request):
    return int(re.search(r"double the number (\d+)", request.text)[1])


def doubler(proposal=BETTER):
    """Right on one number in five, and always once it is told to be exact, or is tuned."""

    def reply(request):
        if is_rewrite(request):
            return f"It guesses.\n<new_prompt>\n{proposal}\n</new_prompt>"
        if request.kind == "judge":
            return judgement(2, "It only guessed.") if "Perhaps" in request.text else judgement(5)
        if request.kind != "author":
            return None
        number = asked(request)
        right = "exactly" in request.text or request.model == TUNED or number % 5 == 0
        return f"It is {2 * number}" if right else f"Perhaps {2 * number + 1}"

    return reply


def ended(project, job):
    """The job as it is stored once its work here has ended, and its status."""
    assert find_job(project, job.key).wait(200)
    return jobs.current(jobs.load_job(project, job.job_id))


def chat(user, answer="Fine."):
    return {
        "messages": [{"role": "user", "content": user}, {"role": "assistant", "content": answer}]
    }


def jsonl(*examples):
    return "".join(f"{json.dumps(example)}\n" for example in examples).encode()


def doubling_set(project, numbers=range(101, 121)):
    examples = (chat(question(n), f"It is {2 * n}") for n in numbers)
    return read_set(project, jsonl(*examples), "doubles").save()


def hosted_plan(project, training_set=None, base_model="scripted-model", **options):
    variant, training_set = (
        brief(project, strategy="reflect"),
        training_set or doubling_set(project),
    )
    options |= {"where": "hosted", "base_model": base_model}
    return plan_fine_tune(training_set, variant, doubling(project, 12), NUMBER, **options)


class Provider:
    """OpenAI's fine-tuning routes. The job goes through `statuses`, and stays on the last."""

    def __init__(self, server, statuses=("validating_files", "running", "succeeded"), root="/v1"):
        self.statuses, self.uploads, self.created, self.polls = list(statuses), [], [], 0
        self.files = []
        job = f"{root}/fine_tuning/jobs/ftjob-1"
        server.routes |= {f"{root}/files/file-{n}": self.file for n in (1, 2)}
        server.routes |= {
            f"{root}/files": self.upload,
            f"{root}/fine_tuning/jobs": self.create_or_list,
            job: self.poll,
            f"{job}/events": self.events,
            f"{job}/cancel": self.cancel,
        }

    def upload(self, request):
        if request.method == "GET":
            return {"object": "list", "data": self.files}
        self.uploads.append(request)
        name = re.search(rb'filename="(.+?)"', request.raw)[1].decode()
        made = {"id": f"file-{len(self.uploads)}", "filename": name, "status": "processed"}
        self.files.append(made)
        return made

    def file(self, request):
        [found] = [each for each in self.files if request.path.endswith(each["id"])]
        if request.method == "DELETE":
            self.files.remove(found)
        return found

    def create_or_list(self, request):
        if request.method == "GET":
            return {"object": "list", "data": [self.job() for _ in self.created]}
        self.created.append(request.body)
        return self.job()

    def poll(self, request):
        self.polls += 1
        state = self.job()
        if len(self.statuses) > 1:
            self.statuses.pop(0)
        return state

    def events(self, request):
        steps = [{"step": n, "total_steps": 4, "train_loss": 2 / n} for n in (2, 1)]
        metrics = [{"type": "metrics", "data": data} for data in steps]
        return {"object": "list", "data": [*metrics, {"type": "message", "data": None}]}

    def cancel(self, request):
        self.statuses = ["cancelled"]
        return self.job()

    def job(self):
        status = self.statuses[0]
        failure = {"code": "invalid_training_file", "message": "Line 3 is too long."}
        return {
            "id": "ftjob-1",
            "object": "fine_tuning.job",
            "status": status,
            "training_file": self.created[0]["training_file"],
            "fine_tuned_model": TUNED if status == "succeeded" else None,
            "error": failure if status == "failed" else None,
        }

import threading

import pytest

from redraft.core.errors import RedraftError
from redraft.core.settings import Endpoint, Settings, save_settings
from redraft.jobs.background import cancel_job
from redraft.library.queries.variants import load_variant
from redraft.tuning import control, jobs
from redraft.tuning.comparison import outcome
from redraft.tuning.fine_tuning import hosted
from redraft.tuning.fine_tuning.provider import CLOSED, refusal
from support.scripted_server import ScriptedServer, error, garbage
from support.tuning import TUNED, Provider, doubler, doubling_set, ended
from support.tuning import hosted_plan as plan

JOBS = "/v1/fine_tuning/jobs"


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch, server):
    monkeypatch.setattr(hosted, "POLL_SECONDS", 0.01)
    server.responder = doubler()


def training(project, server, provider):
    """A job that its provider is at work on."""
    polled = threading.Event()
    server.routes[f"{JOBS}/ftjob-1"] = lambda request: polled.set() or provider.poll(request)
    job = plan(project).start()
    assert polled.wait(120)
    return job


def test_from_upload_to_a_recommendation(project, server, home):
    provider, training_set = Provider(server), doubling_set(project)
    job, status = ended(project, plan(project, training_set, epochs=2, suffix="shop").start())

    for request, part in zip(provider.uploads, ("train", "validation"), strict=True):
        assert training_set.content(part) in request.raw
        assert b'name="purpose"\r\n\r\nfine-tune' in request.raw
        assert request.headers["authorization"] == "Bearer sk-test-0123456789abcdef"
    assert provider.created == [
        {
            "model": "scripted-model",
            "training_file": "file-1",
            "validation_file": "file-2",
            "suffix": "shop",
            "seed": 0,
            "method": {"type": "supervised", "supervised": {"hyperparameters": {"n_epochs": 2}}},
        }
    ]
    assert (status, [loss.train for loss in job.training.losses]) == ("finished", [2, 1])
    tuned = load_variant(project, "brief-shop")
    assert (tuned.model, tuned.strategy) == (f"{TUNED}@environment", "direct")
    assert {request.kind for request in server.requests} == {"author"}
    found = outcome(job)
    assert (found.recommended, found.contrast.comparison.wins) == (True, 10)
    assert provider.files == []
    assert "sk-test" not in job.model_dump_json()


def test_test_cases_that_are_in_the_set_are_left_out_of_the_comparison(project):
    planned = plan(project, doubling_set(project, range(9, 30)))
    assert [case.id for case in planned.cases] == [f"c{n}" for n in range(1, 9)]
    assert "holds 4 of the 12 cases" in " ".join(planned.job.warnings)
    with pytest.raises(RedraftError, match="2 cases that the training set lacks"):
        plan(project, doubling_set(project, range(3, 30)))


def test_a_job_is_followed_across_a_restart_and_an_outage(project, server):
    provider = Provider(server, ["running"])
    job = training(project, server, provider)
    cancel_job(project, job.key)
    assert ended(project, job)[1] == "detached"

    outage = [error(503), garbage()]
    server.routes[f"{JOBS}/ftjob-1"] = lambda r: outage.pop() if outage else provider.poll(r)
    provider.statuses = ["succeeded"]
    control.follow_detached(project)
    job, status = ended(project, job)
    assert (status, len(provider.created), outcome(job).recommended) == ("finished", 1, True)


@pytest.mark.parametrize("followed", [True, False])
def test_cancelling_reaches_the_provider(project, server, followed):
    provider = Provider(server, ["running"])
    job = training(project, server, provider)
    if not followed:
        cancel_job(project, job.key)
        job, _ = ended(project, job)
    control.cancel(job)
    assert (ended(project, job)[1], provider.statuses) == ("cancelled", ["cancelled"])


def test_the_same_training_is_not_paid_for_twice(project, server):
    provider, training_set = Provider(server, ["running"]), doubling_set(project)
    one_tab, another = plan(project, training_set), plan(project, training_set)
    job = one_tab.start()
    with pytest.raises(RedraftError, match="is doing this very training"):
        another.start()
    control.cancel(job)
    assert ended(project, job)[1] == "cancelled" and len(provider.created) <= 1


def test_text_goes_only_to_the_endpoint_that_was_named(project, server, monkeypatch):
    provider = Provider(server, ["running"])
    job = training(project, server, provider)
    cancel_job(project, job.key)
    job, _ = ended(project, job)
    with ScriptedServer() as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        provider.statuses = ["succeeded"]
        job, _ = ended(project, control.resume(job))
        assert "no longer points to" in job.detail and control.can_resume(job)
        assert other.requests == []

        save_settings(Settings(endpoints=[Endpoint(name="mine", url=server.url)]))
        with pytest.raises(RedraftError, match="Say which endpoint may have the training set"):
            plan(project)
        assert (
            plan(project, base_model="scripted-model@mine").job.training.endpoint.url == server.url
        )


def test_a_failure_gives_the_providers_reason(project, server):
    Provider(server, ["running", "failed"])
    job, status = ended(project, plan(project).start())
    assert (status, control.can_resume(job)) == ("failed", False)
    assert "Line 3 is too long." in job.detail


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (error(403, "Self-serve fine-tuning has ended."), "OpenAI closed self-serve fine-tuning"),
        (error(404, "Not found."), "does not offer fine-tuning"),
        (error(400, "Model x is not available."), "It said: Model x is not available."),
        (error(401, "Bad key sk-test-0123456789abcdef"), "refused the API key"),
    ],
)
def test_a_refusal_is_explained_and_the_uploads_are_taken_back(project, server, reply, words):
    Provider(server)
    server.routes[JOBS] = lambda request: reply
    job, status = ended(project, plan(project).start())
    assert (status, job.at_provider) == ("failed", False)
    assert words in job.detail
    assert "0123456789" not in job.detail
    deleted = [each.path for each in server.other_requests if each.method == "DELETE"]
    assert deleted == ["/v1/files/file-1", "/v1/files/file-2"]


def test_any_forbidden_reply_from_openai_itself_is_the_closure():
    openai = Endpoint(name="openai", url="https://api.openai.com/v1")
    assert CLOSED in str(refusal(openai, 403, {"error": "No."}, starting=True))


def test_azure_has_its_own_routes_and_header(project, server, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.origin)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-0123456789abcdef")
    monkeypatch.setenv("OPENAI_API_VERSION", "2025-04-01")
    provider = Provider(server, root="/openai")
    job, status = ended(
        project, plan(project, base_model="scripted-model@azure-environment").start()
    )
    assert (status, jobs.list_jobs(project, ["hosted"])) == ("finished", [job])
    assert provider.uploads[0].headers["api-key"] == "azure-0123456789abcdef"
    sent = [each for each in server.other_requests if each.path.startswith("/openai")]
    assert {each.query["api-version"] for each in sent} == {"2025-04-01"}
    assert [each.body["trainingType"] for each in sent if "model" in each.body] == ["Standard"]

"""Finished runs for tests of the screens that show them."""

from redraft import store
from redraft.core.records import Call, Case, Critique, Issue, Link, Round, Run, Variant
from redraft.store.runs import run_rows, superseded_rows

DRAFT = "Our **refund window** is 60 days.\n\n- Keep your receipt.\n- Returns cost $5 to $10."
REVISION = "Our **refund window** is 30 days.\n\n- Keep your receipt.\n- Returns cost $5 to $10."


def model_call(role, round, reply="", **fields):
    usual = {"input_tokens": 1200, "output_tokens": 80, "cost": 0.002, "seconds": 1.5}
    messages = [{"role": "user", "content": f"Message for the {role} of round {round}"}]
    return Call(
        role=role, round=round, model="m", messages=messages, reply=reply, **(usual | fields)
    )


def reflected_run(question="How long is the refund window?", **fields):
    """A draft that was sent back, and an accepted revision."""
    issue = Issue(
        quote="refund window is 60 days",
        category="accuracy",
        severity="major",
        problem="The policy says 30 days.",
        fix="Give the policy's figure.",
    )
    sent_back = Critique(
        summary="One wrong fact.", strengths=["Brief."], issues=[issue], score=2, verdict="revise"
    )
    accepted = Critique(summary="Now right.", resolved=["The window."], score=5, verdict="accept")
    lookup = Call(
        role="tool",
        round=0,
        model="wikipedia",
        messages=[{"role": "user", "content": '{"query": "refunds"}'}],
        reply="A refund is money returned.",
        sources=[Link(title="Refund", url="https://example.org/refund")],
    )
    usual = {
        "source": "ask",
        "case": Case(input=question, context="Refunds are given for 30 days."),
        "variant": Variant(name="careful", system="You work for a shop."),
        "model": "m",
        "stop_reason": "accepted",
        "delivered_round": 1,
        "seconds": 6.2,
        "rounds": [
            Round(round=0, answer=DRAFT, critique=sent_back),
            Round(
                round=1,
                kind="revision",
                parent=0,
                answer=REVISION,
                note="Corrected the number of days.",
                critique=accepted,
            ),
        ],
        "calls": [
            lookup,
            model_call("author", 0, DRAFT),
            model_call("critic", 0),
            model_call("author", 1, REVISION),
            model_call("critic", 1),
        ],
    }
    return Run(**(usual | fields))


def direct_run(question="What is 2 + 2?", answer="Four.", **fields):
    usual = {
        "case": Case(input=question),
        "variant": Variant(name="plain", strategy="direct"),
        "stop_reason": "done",
        "delivered_round": 0,
        "seconds": 1.5,
        "rounds": [Round(round=0, answer=answer)],
        "calls": [model_call("author", 0, answer)],
    }
    return Run(**(usual | fields))


def saved(project, run):
    save_run(project, run)
    return run


def save_run(project, run):
    store.append(project, run_rows(run))


def supersede(project, run_ids):
    store.append(project, superseded_rows(run_ids))

import pytest

from redraft.core.errors import RedraftError
from redraft.core.records import Case, Turn, Variant
from redraft.core.settings import redact
from redraft.library.queries.judges import save_judge
from redraft.library.queries.variants import save_variant
from redraft.library.suites import save_suite
from redraft.scorers.judges.rubric import BUILT_IN_JUDGES
from support.evals import GOOD, query, quietly

KEY = "sk-made-up-0123456789"


@pytest.mark.parametrize(
    ("name", "value", "hidden"),
    [
        ("SORT_KEY", "customer_name", False),
        ("CACHE_KEY", "v2-9f86d081884c7d659a2feaa0c55ad015", False),
        ("PRIMARY_KEY", "order_id_2024", False),
        ("MAX_TOKENS", "4096-default", False),
        ("EOS_TOKEN", "<|end_of_text|>", False),
        ("REPORT_KEY", "quarterlySales2024", False),
        ("TRANSLATION_KEY", "checkout.button.label", False),
        ("OPENAI_API_KEY", "customer_name", True),
        ("REDRAFT_KEY_MY_HOST", "customer_name", True),
        ("REDRAFT_PASSWORD", "correct horse battery", True),
        ("DB_PASSWORD", "correcthorsebattery", True),
        ("AWS_SECRET_ACCESS_KEY", "made/up/for/a/test", True),
        ("SERVICE_TOKEN", "made-up-token-12345", True),
        ("MAPS_KEY", "x7Kq2mZp9Rt4Lw8c", True),
        ("MAPS_KEY", "9f86d081-884c-7d65-9a2f-eaa0c55ad015", True),
        ("CACHE_KEY", KEY, True),
    ],
)
def test_only_credentials_are_hidden(monkeypatch, name, value, hidden):
    monkeypatch.setenv(name, value)
    assert redact(f"Use {value}") == ("Use [redacted]" if hidden else f"Use {value}")


def test_a_model_is_sent_what_was_written(server, monkeypatch):
    monkeypatch.setenv("SORT_KEY", "customer_name")
    quietly(["Sort rows by customer_name"], GOOD)
    assert [request.last for request in server.requests] == ["Sort rows by customer_name"]


LEAKY = Variant(name="leaky", strategy="direct", system=f"Use {KEY}")


@pytest.mark.parametrize(
    ("store", "place"),
    [
        (lambda p: quietly(["q", f"Is {KEY} valid?"], GOOD), "Case 2 has a key in its input"),
        (
            lambda p: save_suite(p, "s", [Case(input="q", turns=[Turn(role="user", content=KEY)])]),
            "Case 1 has a key in its turns",
        ),
        (lambda p: save_variant(p, LEAKY), "'leaky' has a key in its system"),
        (lambda p: quietly(["q"], LEAKY), "'leaky' has a key in its system"),
        (
            lambda p: save_judge(p, BUILT_IN_JUDGES["helpfulness"].changed(name="j", rubric=KEY)),
            "'j' has a key in its rubric",
        ),
    ],
)
def test_text_that_holds_a_key_is_refused_rather_than_changed(
    project, server, monkeypatch, store, place
):
    monkeypatch.setenv("OTHER_API_KEY", KEY)
    with pytest.raises(RedraftError, match=f"{place}: the value of OTHER_API_KEY") as raised:
        store(project)
    assert KEY not in str(raised.value)
    assert server.requests == []
    for table in ("suite_cases", "variants", "judges", "evals"):
        assert not any(
            word in str(query(project, f"FROM store.{table}")) for word in (KEY, "[redacted]")
        )

import inspect
from contextlib import suppress

import lxml.html
import pytest

import redraft
from redraft import RedraftError
from redraft.core.address import note_address
from support.evals import GOOD, SLOPPY, doubler, sums

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

JUNK = [None, -1, 2.5, "nonsense", [3], {"a": 3}, object()]
SOUND = {
    "ask": {"question": "Why?", "variant": GOOD},
    "graph": {},
    "evaluate": {"cases": ["Why?"], "variants": GOOD},
    "resume_eval": {},
    "score_eval": {"checks": "json"},
    "load_results": {"eval_id": "last"},
    "load_run": {"run_id": "none"},
    "compare": {"eval_id": "last"},
    "sql": {"query": "SELECT 1"},
    "Case": {},
    "Turn": {"role": "user", "content": "Hi"},
    "Variant": {"name": "v"},
    "Judge": {"name": "j", "rubric": "Good?"},
    "Score": {},
}


@pytest.mark.parametrize("name", SOUND)
def test_a_bad_argument_raises_nothing_but_redraft_error(server, name):
    redraft.evaluate(["Why?"], [GOOD, SLOPPY], checks="json")
    function = getattr(redraft, name)
    others = []
    for parameter in getattr(function, "model_fields", inspect.signature(function).parameters):
        for junk in JUNK:
            try:
                with suppress(RedraftError):
                    function(**SOUND[name] | {parameter: junk})
            except Exception as error:
                others.append((parameter, junk, repr(error)[:120]))
    assert others == []
    with pytest.raises(RedraftError, match="colour"):
        function(**SOUND[name], colour="red")


def test_results_show_as_tables_with_their_address_and_names_stay_text(server, project):
    server.responder = doubler
    results = redraft.evaluate(sums(4), {"good": GOOD, "<img src=x>": SLOPPY}, checks="number")
    note_address("http://127.0.0.1:9000")
    page = lxml.html.fromstring(results._repr_html_())
    rows = [[cell.text for cell in row] for row in page.xpath("//table[1]/tr")]
    assert [row[:3] for row in rows[1:]] == [
        ["good", "4", "100.0% (51.0 to 100.0)"],
        ["<img src=x>", "4", "50.0% (15.0 to 85.0)"],
    ]
    assert page.xpath("//a/@href") == [
        f"http://127.0.0.1:9000/compare?eval={results.eval_id}&tab=answers"
    ]
    assert results.url in repr(results) and "50.0% (15.0 to 85.0)" in repr(results)

    compared = redraft.compare("last")
    page = lxml.html.fromstring(compared._repr_html_())
    assert page.xpath("//p")[0].text == compared["comparisons"][0]["sentence"]
    assert f"/compare?eval={results.eval_id}" in page.xpath("//a/@href")[0]
    assert page.xpath("//img") == []

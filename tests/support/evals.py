"""Small evals against the scripted server."""

import re
import warnings

from redraft import store
from redraft.core.records import Case, Variant
from redraft.core.settings import Price, load_settings, save_settings
from redraft.evals.evaluate import evaluate
from support.scripted_server import DEFAULT_MODEL, judgement

GOOD = Variant(name="good", strategy="direct", system="Be right.")
SLOPPY = Variant(name="sloppy", strategy="direct", system="Be sloppy.")
CALL_COST = 0.02


def sums(count):
    return [Case(id=f"c{n}", input=f"Double {n}", expected=str(2 * n)) for n in range(1, count + 1)]


def doubler(request):
    """The sloppy variant is wrong on odd numbers, and the judge knows a wrong answer."""
    if request.kind == "judge":
        return judgement(2 if "Perhaps" in request.text else 5)
    if request.kind == "author":
        number = int(re.search(r"Double (\d+)", request.text)[1])
        wrong = "sloppy" in request.text and number % 2
        return f"Perhaps {2 * number + 1}" if wrong else f"It is {2 * number}"
    return None


def set_price():
    """Each call of the scripted server then costs CALL_COST."""
    settings = load_settings()
    settings.prices[DEFAULT_MODEL] = Price(input=1000, output=2000)
    save_settings(settings)


def quietly(*args, **options):
    """`evaluate`, without the warning that the scripted model judges itself."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return evaluate(*args, **options)


def query(project, sql, *parameters):
    with store.read(project) as db:
        return db.execute(sql, parameters).fetchall()

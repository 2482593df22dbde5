"""An eval's results as CSV, xlsx and JUnit XML."""

import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring
from xml.sax.saxutils import quoteattr

from redraft.core.files import replacing
from redraft.core.records import CUT_SHORT
from redraft.core.settings import redactor
from redraft.core.wording import count, shorten
from redraft.evals.queries.definition import Eval
from redraft.evals.queries.results import ResultRun
from redraft.evals.results import EvalResults, VariantResult
from redraft.evals.sheet import Sheet, each_run, run_sheet
from redraft.tables import write_csv, write_xlsx
from redraft.tables.write import require_xlsx_fits

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# XML allows these, but a terminal would obey them and a parser would change a carriage return.
_SPELT_OUT = re.compile("[\r\x7f-\x9f]")
_JUNIT_ANSWER = 2000


def summary_sheet(results: EvalResults) -> Sheet:
    def rows() -> Iterator[list[Any]]:
        for variant in results.variants:
            rate = [variant.pass_rate, *(variant.interval or (None, None)), None]
            counts = [variant.passed + variant.failed, variant.unscored, variant.errors]
            others = [variant.not_run, variant.cut_short]
            yield [variant.name, "(all scorers)", None, *rate, *counts, *others]
            for name, each in variant.scores.items():
                rate = [each.pass_rate, *(each.interval or (None, None)), each.mean]
                counts = [each.scored, each.unscored, variant.errors]
                yield [variant.name, name, each.version, *rate, *counts, *others]

    figures = ["pass_rate", "ci_low", "ci_high", "mean", "scored", "unscored", "errors", "not_run"]
    return ["variant", "scorer", "version", *figures, "cut_short"], rows()


def write_results_csv(path: Path, results: EvalResults) -> None:
    write_csv(path, *run_sheet(results.project, results.eval))


def write_results_xlsx(path: Path, results: EvalResults) -> None:
    require_xlsx_fits(sum(variant.runs for variant in results.variants))
    write_xlsx(
        path, {"Runs": run_sheet(results.project, results.eval), "Summary": summary_sheet(results)}
    )


def write_junit(path: Path, results: EvalResults) -> None:
    """A test suite for each variant and a test case for each run.

    Unscored and missing runs are errors, not skips, since CI systems show a skip as green.
    """
    record, redact = results.eval, redactor()
    with replacing(path) as file, ExitStack() as stack:
        # Runs come in the order of the cases, and must leave grouped by variant.
        bodies = {
            name: stack.enter_context(SpooledTemporaryFile(2**20)) for name in record.variants
        }
        for run in each_run(results.project, record):
            # Before the text is cut or escaped, which would disguise a key.
            run["question"], run["answer"] = redact(run["question"]), redact(run["answer"] or "")
            run["stop_detail"] = redact(run["stop_detail"] or "")
            for grade in run["grades"].values():
                grade["reason"] = redact(grade["reason"] or "")
            bodies[run["variant"]].write(_xml(_test_case(record, run)))
        counts = [_counts(record, variant) for variant in results.variants]
        totals = {name: sum(each[name] for each in counts) for name in counts[0]}
        file.write(b'<?xml version="1.0" encoding="UTF-8"?>\n')
        file.write(_opening("testsuites", {"name": record.name, **totals}))
        for variant, own in zip(results.variants, counts, strict=True):
            file.write(_opening("testsuite", {"name": variant.name, **own}))
            bodies[variant.name].seek(0)
            shutil.copyfileobj(bodies[variant.name], file)
            if variant.not_run:
                case = Element("testcase", classname=variant.name, name="runs not made")
                message = f"{count(variant.not_run, 'run')} missing. {record.status_detail}"
                SubElement(case, "error", type="not_run", message=message.strip())
                file.write(_xml(case))
            file.write(b"</testsuite>\n")
        file.write(b"</testsuites>\n")


def _test_case(record: Eval, run: ResultRun) -> Element:
    name = run["case_id"] + (f" (repeat {run['repeat'] + 1})" if record.repeats > 1 else "")
    case = Element("testcase", classname=run["variant"], name=name)
    case.set("time", f"{run['seconds'] or 0:.3f}")
    if run["outcome"] == "passed":
        return case
    reasons = [
        f"{scorer}: {grade['reason'] or 'No score has been given.'}"
        for scorer, grade in run["grades"].items()
        if not grade["passed"]
    ]
    reasons += [f"It breaks a rule: {rule}" for rule in run["violations"]]
    why = run["stop_detail"] if run["errored"] else "\n".join(reasons) or "No scorer applies."
    if run["cut_short"] and not run["errored"]:
        why += f"\nThe answer was {CUT_SHORT[run['cut_short']]}."
    if run["outcome"] == "unscored" and not record.scorers:
        SubElement(case, "skipped", message="The eval has no scorers.")
        return case
    tag = "failure" if run["outcome"] == "failed" else "error"
    SubElement(case, tag, type=run["outcome"], message=shorten(why, 300)).text = (
        f"{why}\n\nQuestion: {run['question'][:_JUNIT_ANSWER]}\n\n"
        f"Answer: {(run['answer'] or '')[:_JUNIT_ANSWER]}\n\nRun: {run['run_id']}"
    )
    return case


def _counts(record: Eval, variant: VariantResult) -> dict[str, int]:
    skipped = 0 if record.scorers else variant.unscored
    return {
        "tests": variant.runs + bool(variant.not_run),
        "failures": variant.failed,
        "errors": variant.errors + variant.unscored - skipped + bool(variant.not_run),
        "skipped": skipped,
    }


def _opening(tag: str, attributes: dict[str, Any]) -> bytes:
    written = " ".join(f"{name}={quoteattr(str(value))}" for name, value in attributes.items())
    return _encoded(f"<{tag} {written}>")


def _xml(element: Element) -> bytes:
    return _encoded(tostring(element, encoding="unicode"))


def _encoded(markup: str) -> bytes:
    markup = _SPELT_OUT.sub(lambda match: f"&#{ord(match[0])};", markup)
    return _NOT_IN_XML.sub("\ufffd", markup).encode() + b"\n"

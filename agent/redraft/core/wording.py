"""Plain words for counts, lists and a run's figures and states, shared by every layer."""

import math
import unicodedata
from typing import Literal

from redraft.core.records import CUT_SHORT, Issue, Round, Run, Score

_STOPS: dict[str | None, tuple[str, str]] = {
    None: ("Running", "This run is still going."),
    "accepted": ("Accepted", "The critic accepted the answer."),
    "max_revisions": (
        "Out of revisions",
        "No answer was accepted within the allowed number of revisions.",
    ),
    "no_progress": ("No progress", "A revision changed nothing, so the run stopped."),
    "critic_failed": (
        "Critic failed",
        "The critic gave no usable critique, so nothing was approved.",
    ),
    "budget": ("Limit reached", "The run reached one of its limits."),
    "cancelled": ("Stopped", "The run was stopped before it finished."),
    "interrupted": ("Interrupted", "Redraft was closed before the run finished."),
    "error": ("Error", "The run failed."),
    "done": ("Done", "This strategy does not critique its answer."),
}

_SOURCES = {
    "ask": "Ask",
    "cli": "Command line",
    "python": "Python",
    "eval": "Eval",
    "live": "Live traffic",
    "import": "Imported",
}
_CATEGORIES = {"unsupported": "Unsupported claim", "instructions": "Following instructions"}

ROUNDING_NOISE = 1e-12
"""No price or clock is this fine, so a smaller amount is what is left of equal sums."""


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 run" or "1,200 runs"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def normal_form(form: Literal["NFD", "NFKC"], text: str) -> str:
    """Sorting a letter's accents takes quadratic time, so a joiner goes in after every 30."""
    if len(text) > 100 and not text.isascii():
        import regex

        text = regex.sub(r"[\p{M}\uff9e\uff9f]{30}", "\\g<0>\u034f", text)
    return unicodedata.normalize(form, text)


def joined(words: list[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def stop_label(reason: str | None) -> str:
    return _STOPS[reason][0] if reason in _STOPS else str(reason)


def outcome_sentence(run: Run) -> str:
    """Why the run stopped and, where there was a choice, which answer it delivered."""
    made_elsewhere = run.stop_reason == "done" and run.made_elsewhere
    usual = "This answer was made elsewhere." if made_elsewhere else _STOPS[run.stop_reason][1]
    sentence = run.stop_detail.strip() or usual
    if run.delivered is None or len(run.answers) == 1 or _by_person(run):
        return sentence
    return f"{sentence.removesuffix('.')}. {round_label(run, run.delivered)} was delivered."


def violation_sentence(run: Run) -> str:
    """Empty for a run that broke no rule."""
    if not run.violations:
        return ""
    rules = joined([f"“{shorten(rule, 200)}”" for rule in run.violations])
    if run.fallback is None:
        return f"This answer breaks {count(len(run.violations), 'rule')}: {rules}."
    return f"This is the fallback. The best attempt was withheld, as it breaks {rules}."


def delivery_label(run: Run, each: Round) -> str:
    """Empty for all but the best round."""
    if each.round != run.delivered_round:
        return ""
    return "delivered" if run.fallback is None else "withheld"


def answer_warnings(run: Run) -> list[str]:
    """What to know before relying on the answer."""
    own = round_warnings(run.delivered) if run.delivered else []
    return [*filter(None, [violation_sentence(run)]), *own]


def _by_person(run: Run) -> bool:
    return run.steered_from is not None and run.stop_reason == "done"


def round_warnings(each: Round) -> list[str]:
    """What code, rather than the critic, found wrong with a round."""
    warnings = [f"Requirement not met: {unmet}" for unmet in each.details.get("unmet", [])]
    if each.cut_short:
        warnings.append(f"This answer was {CUT_SHORT[each.cut_short]}.")
    return [*warnings, *doubts_about_files(each)] + [
        f"This address came from no tool and not from you, so it may be made up: {url}"
        for url in each.details.get("unsourced_urls", [])
    ]


def doubts_about_files(each: Round) -> list[str]:
    """What code could not find in the attachments. None of it fails the round."""
    doubts = []
    if each.details.get("unqueried"):
        doubts.append("No query gave a result, so this rests on a table's first rows at most.")
    if figures := each.details.get("unsourced_figures"):
        doubts.append(
            f"These figures came from no result or document: {'; '.join(figures)}. They may have "
            "been worked out from others, or be wrong."
        )
    for quotation in each.details.get("unsourced_quotes", []):
        doubts.append(f"These quoted words are in none of the files: “{shorten(quotation, 200)}”")
    if pages := each.details.get("unread_pages"):
        doubts.append(f"It cites what it was never shown: {'; '.join(pages)}.")
    return doubts


def format_size(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 950_000 else f"{max(size / 1e3, 1):.0f} KB"


def score_label(score: Score) -> str:
    """Such as "passed", "4, passed" or "unscored"."""
    if score.value is None:
        return "unscored"
    if score.passed is None:
        return f"{score.value:g}"
    verdict = "passed" if score.passed else "failed"
    return verdict if score.value == float(score.passed) else f"{score.value:g}, {verdict}"


def source_label(source: str) -> str:
    return _SOURCES.get(source, source)


def category_label(category: str) -> str:
    return _CATEGORIES.get(category, category.replace("_", " ").capitalize())


def critic_score_label(reviewed: Round) -> str:
    """Empty for full marks with a verdict of revise that decides: the two would jar."""
    critique = reviewed.critique
    if critique is None or critique.score is None:
        return ""
    at_odds = critique.score == 5 and critique.verdict == "revise"
    return (
        "" if at_odds and "accept_score" not in reviewed.details else f"{critique.score} out of 5"
    )


def critique_label(reviewed: Round) -> str:
    verdict = "accept" if reviewed.approved else "revise"
    if not (reviewed.critique and reviewed.critique.verdict):
        verdict = "no verdict"
    return ", ".join(filter(None, [critic_score_label(reviewed), verdict]))


def cause_label(criterion: str | None, category: str) -> str:
    """What kind of issue it is. A criterion written as "Name: more words" goes by its name."""
    name, colon, _ = (criterion or "").partition(": ")
    if colon and len(name) <= 30:
        return name
    return shorten(criterion, 60) or category_label(category)


def issue_label(issue: Issue) -> str:
    """Its kind and weight, and what any person did with it."""
    if issue.ruling == "added":
        return f"Added by {issue.who}"
    ruled = f"{issue.ruling} by {issue.who}" if issue.ruling else ""
    if issue.ruling == "repeated":
        ruled = "set aside, as a person dismissed it before"
    kind = cause_label(issue.criterion, issue.category)
    return " · ".join(filter(None, [kind, issue.severity, ruled]))


def round_label(run: Run, each: Round) -> str:
    """Such as "First draft", "Revision 2" or "Sample 3"."""
    if "written_by" in each.details:
        return "Edited by a person"
    if each.round == 0 and run.steered_from:
        return "Starting point"
    number = sum(other.kind == each.kind and other.round <= each.round for other in run.rounds)
    if each.kind == "draft" and number == 1:
        return "First draft"
    return f"{each.kind.capitalize()} {number}"


def format_cost(dollars: float | None) -> str:
    """An unknown price is never shown as $0, and nor is a tiny one."""
    if dollars is None or math.isnan(dollars):
        return "unknown"
    if abs(dollars) < ROUNDING_NOISE:
        return "$0"
    if dollars < 0:
        return f"−{format_cost(-dollars)}"
    if dollars < 0.0001:
        return "under $0.0001"
    return f"${dollars:.4f}" if dollars < 0.1 else f"${dollars:,.2f}"


def format_seconds(seconds: float | None) -> str:
    if seconds is None or math.isnan(seconds):
        return "unknown"
    if seconds < 9.95:
        return f"{seconds:.2f} s" if seconds < 0.995 else f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def format_percent(fraction: float | None, digits: int = 1) -> str:
    return "–" if fraction is None or math.isnan(fraction) else f"{fraction:.{digits}%}"


def shorten(text: str | None, length: int = 80) -> str:
    """One line of at most `length` characters."""
    line = " ".join((text or "").split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"

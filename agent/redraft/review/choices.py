"""People's blind A-or-B choices: what they prefer, and how often judges agree with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from redraft.core.project import Project
from redraft.core.records import Preference
from redraft.core.wording import count
from redraft.review.queries.calibration import PairChoice, PersonsChoice, choices_by_judges
from redraft.review.queries.labels import Answer
from redraft.runs.queries.records import require_runs, save_preferences
from redraft.stats.agreement import Rate, clustered_rate
from redraft.stats.paired import Comparison, adjust, compare_paired
from redraft.stats.wording import format_p

Choice = Literal["first", "second", "tie"]


@dataclass(frozen=True)
class PeoplesChoice:
    """Two sides in one eval. `comparison.wins` are the cases where people preferred `second`."""

    where: str
    first: str
    second: str
    comparison: Comparison

    @property
    def sentence(self) -> str:
        result = self.comparison
        p_value = format_p(result.p_adjusted)
        lead = {
            "better": f"People prefer {self.second}",
            "worse": f"People prefer {self.first}",
            "inconclusive": "No clear preference",
        }[result.verdict]
        return (
            f"{lead}: of {count(result.n, 'case')} with different answers, {self.first} won "
            f"{result.losses:,}, {self.second} won {result.wins:,} and {result.ties:,} were level "
            f"(p {p_value if p_value.startswith('<') else '= ' + p_value})."
        )


def give_choice(
    project: Project, shown: tuple[Answer, Answer], choice: Choice, labeller: str, comment: str = ""
) -> Preference:
    first, second = shown
    preference = Preference(
        first_run_id=first.run_id,
        first_round=first.round,
        second_run_id=second.run_id,
        second_round=second.round,
        choice=choice,
        chooser=labeller,
        by_person=True,
        reason=comment.strip(),
    )
    require_runs(project, [first.run_id, second.run_id])
    save_preferences(project, [preference])
    return preference


def tally_choices(choices: Sequence[PersonsChoice]) -> list[PeoplesChoice]:
    """A sign test for each pair of sides, where a case goes to the side that most people chose."""
    groups: dict[tuple[str | None, str, str, str], dict[str, list[int]]] = {}
    for row in choices:
        shown = _side_names(row)
        first, second = sorted(shown)
        vote = (
            0 if row["choice"] == "tie" else 1 if shown[row["choice"] == "second"] == second else -1
        )
        key = row["eval_id"], row["eval_name"] or "Outside evals", first, second
        groups.setdefault(key, {}).setdefault(row["seen"], []).append(vote)
    tests = []
    for cases in groups.values():
        votes = list(map(fmean, cases.values()))
        tests.append(compare_paired([each < 0 for each in votes], [each > 0 for each in votes]))
    return [PeoplesChoice(*key[1:], test) for key, test in zip(groups, adjust(tests), strict=True)]


def agreement_with_scores(choices: Sequence[PersonsChoice]) -> Rate:
    """Of the pairs where people chose and the judge's scores differ, those it ranked their way."""
    hits, cases = [], []
    for row in _decided(choices):
        first, second = row["first_score"], row["second_score"]
        if first is not None and second is not None and first != second:
            hits.append((first > second) == (row["choice"] == "first"))
            cases.append(row["seen"])
    return clustered_rate(hits, cases)


def agreement_with_pairwise(project: Project, choices: Sequence[PersonsChoice]) -> dict[str, Rate]:
    """For each version of the pairwise judge, the share of its verdicts that match people's."""
    people = {frozenset(_pair(row)): row for row in _decided(choices)}
    found: dict[str, list[tuple[bool, str]]] = {}
    for row in choices_by_judges(project):
        if row["choice"] and (theirs := people.get(frozenset(_pair(row)))):
            hit = _winner(row) == _winner(theirs)
            found.setdefault(row["chooser_version"], []).append((hit, theirs["seen"]))
    return {name: clustered_rate(*zip(*hits, strict=True)) for name, hits in found.items()}


def _decided(choices: Sequence[PersonsChoice]) -> list[PersonsChoice]:
    """The first person's choice on each pair, unless it was a tie."""
    firsts = {frozenset(_pair(row)): row for row in reversed(choices)}
    return [row for row in firsts.values() if row["choice"] != "tie"]


def _pair(row: PairChoice) -> list[Answer]:
    return [
        Answer(row["first_run_id"], row["first_round"]),
        Answer(row["second_run_id"], row["second_round"]),
    ]


def _winner(row: PairChoice) -> Answer | None:
    return None if row["choice"] == "tie" else _pair(row)[row["choice"] == "second"]


def _side_names(row: PersonsChoice) -> list[str]:
    name = row["first_variant"]
    if row["first_run_id"] != row["second_run_id"]:
        return [name, row["second_variant"]]
    return [f"{name}'s {'revision' if each.round else 'first draft'}" for each in _pair(row)]

"""A report in plain words, the same on the screen and the command line. Names are not escaped."""

import math
from typing import Any

from redraft.core.wording import count, joined
from redraft.experiments.analysis import MetricResult, Report
from redraft.experiments.metrics import GUARDRAILS, silence_costs
from redraft.stats.sequential import MIN_USERS, Lift, standard_errors_wide, users_needed
from redraft.stats.wording import Unit, format_diff, format_interval, format_value

_INTERVAL = "95% interval "


def amount(size: float, unit: Unit) -> str:
    """A difference with no sign: `2.0 points`, `0.15`, `$0.0030`."""
    return format_value(abs(size), unit).replace("%", " points")


def describe_lift(found: Lift, unit: Unit, label: str = "") -> str:
    if found.diff is None:
        return "–"
    text = format_diff(found.diff, unit) + {"rate": " points", "seconds": " s"}.get(unit, "")
    if found.ci_low is None:
        return text
    return f"{text} ({label}{format_interval(found.ci_low, found.ci_high, unit)})"


def describe_relative(found: Lift) -> str:
    if found.relative is None:
        return "–"
    text = f"{format_diff(found.relative, 'rate')}%"
    if found.relative_low is None:
        return text
    return f"{text} ({format_interval(found.relative_low, found.relative_high, 'rate')})"


def headline(report: Report) -> str:
    """The answer to "is it safe to ship one?"."""
    primary, baseline, winner = report.primary, report.baseline, report.winner
    title = primary.metric.title
    if not any(each.users for each in report.split):
        return "No users yet."
    if not report.sample_ratio_ok:
        seen = ", ".join(f"{each.arm} {each.users:,}" for each in report.split)
        planned = ":".join(f"{each.weight:g}" for each in report.split)
        return (
            f"No winner can be called: the users ({seen}) don't fit the planned {planned} split. "
            "Some are being lost or counted in the wrong variant, so there is no verdict."
        )
    if report.short_arms:
        short = ", ".join(f"{arm} has {primary.samples[arm].n:,}" for arm in report.short_arms)
        return f"Too early to call. Each variant needs {MIN_USERS} users with a value: {short}."
    if winner == baseline:
        worse = "; ".join(f"{arm}, {_by_at_least(primary, arm)}" for arm in primary.lifts)
        return f"Keep {baseline}. {title} is worse with {worse}.{_limits(primary)}"
    if winner:
        lift = describe_lift(primary.lifts[winner], primary.metric.unit, _INTERVAL)
        return (
            f"{winner} wins. {title} is better than with {baseline} "
            f"{_by_at_least(primary, winner)}. The lift seen is {lift}, but a lift tends to look "
            f"too large when it first wins.{_limits(primary)}"
        )
    if leaders := [arm for arm, found in primary.verdicts.items() if found == "better"]:
        broken = " ".join(line for arm in leaders for line in broken_guardrails(report, arm))
        better = f"{title} is better with {joined(leaders)}"
        return f"No winner. {better}, but a guardrail is broken. {broken}"
    if primary.doubts:
        doubts = (
            f"{title} looks {'higher' if (primary.lifts[arm].diff or 0) > 0 else 'lower'} with "
            f"{arm} than with {baseline}. {why}"
            for arm, why in primary.doubts.items()
        )
        return f"No winner can be called so far. {' '.join(doubts)}"
    if report.futile and report.smallest_lift:
        wanted = amount(report.smallest_lift, primary.metric.unit)
        return (
            f"No winner, and it is safe to stop: a gain of {wanted} is ruled out. "
            f"{title} against {baseline}: {_each_lift(primary)}.{_limits(primary)}"
        )
    return f"No clear winner so far. {title} against {baseline}: {_each_lift(primary)}."


def broken_guardrails(report: Report, arm: str) -> list[str]:
    return [_worse(report, each, arm) for each in report.broken_guardrails(arm)]


def _worse(report: Report, result: MetricResult, arm: str) -> str:
    unit = result.metric.unit
    own, base = (format_value(result.mean(each), unit) for each in (arm, report.baseline))
    return (
        f"{result.metric.title} is worse with {arm}: {own} against {base}, or "
        f"{describe_lift(result.lifts[arm], unit, _INTERVAL)}."
    )


def _by_at_least(result: MetricResult, arm: str) -> str:
    among = " among users with a value" if arm in result.blind_spots else ""
    return f"by at least {amount(result.at_least(arm) or 0, result.metric.unit)}{among}"


def _limits(result: MetricResult) -> str:
    """What a verdict does not speak for."""
    if result.cap is None:
        return ""
    cap = format_value(result.cap, result.metric.unit)
    if result.metric.rare_times:
        return f" This allows for rare runs not yet seen, up to a cap of {cap} a run."
    return f" This holds for values capped at {cap}, the largest seen so far."


def _each_lift(result: MetricResult) -> str:
    unit = result.metric.unit
    return "; ".join(
        f"{arm}, {describe_lift(found, unit, _INTERVAL)}" for arm, found in result.lifts.items()
    )


def cautions(report: Report) -> list[str]:
    """What a reader should know before acting on the headline."""
    notes = _about_missing_values(report)
    if report.stray_outcomes:
        notes.append(
            f"Left out: {count(report.stray_outcomes, 'outcome')} of users who had not yet been "
            "assigned. A user is assigned by their first chat, assign or logged run."
        )
    primary, winner, said = report.primary, report.winner, headline(report)
    broken = (line for arm in primary.lifts for line in broken_guardrails(report, arm))
    notes += [f"A guardrail is broken. {line}" for line in broken if line not in said]
    if winner is None or winner == report.baseline:
        return notes
    gain = report.gain(winner)
    if gain and report.smallest_lift and gain[1] < report.smallest_lift:
        wanted = amount(report.smallest_lift, primary.metric.unit)
        notes.append(f"The gain is real, but smaller than the {wanted} that you said was worth it.")
    if rivals := [arm for arm in primary.lifts if arm != winner]:
        notes.append(
            f"Each variant is tested against {report.baseline}. {winner} has the best average, but "
            f"has not been tested against {' or '.join(rivals)}."
        )
    notes += [
        _worse(report, each, winner) for each in report.exploratory if report.is_worse(each, winner)
    ]
    # The guardrails that nobody chose aren't reported as missing: many teams send no escalations.
    notes += [
        f"The guardrail “{each.metric.title}” has too few values to protect you."
        for each in report.guardrails
        if _guardrail(report, each, winner) == "too few values"
        and (each.has_values or each.metric.name not in GUARDRAILS)
    ]
    return notes


def _about_missing_values(report: Report) -> list[str]:
    samples, title = report.primary.samples, report.primary.metric.title
    if not any(each.users for each in report.split):
        return []
    notes = []
    for each in report.split:
        if not each.users:
            notes.append(f"{each.arm} is empty: no user has been assigned to it.")
        elif not samples[each.arm].n:
            notes.append(
                f"{each.arm} has {count(each.users, 'user')}, but none has a value for {title}, "
                "so it can't be compared."
            )
    primary = report.primary
    reasons = primary.blind_spots | primary.doubts
    in_headline = () if report.winner or report.short_arms else primary.doubts
    unsaid = (why for arm, why in reasons.items() if arm not in in_headline)
    return [*notes, *dict.fromkeys(unsaid)]


def users_needed_now(report: Report) -> int | None:
    """The users needed, worked out again from the spread and silence seen so far."""
    samples = report.primary.samples.values()
    answered = sum(sample.n for sample in samples)
    squares = sum(sample.squares for sample in samples)
    if report.smallest_lift is None or answered < 50 or squares < 1e-18:
        return None
    users, sd = sum(each.users for each in report.split), math.sqrt(squares / answered)
    needed = users_needed(
        report.smallest_lift,
        sd,
        [each.weight for each in sorted(report.split, key=lambda s: s.arm != report.baseline)],
        answering=answered / users,
        silence_costs=silence_costs(report.primary.metric, sd, answered / users),
    )
    # The allowance for a rare run falls as 1/users, and has to fit in the lift beside the noise.
    wide = float(standard_errors_wide(needed / len(report.split), report.primary.alpha))
    unseen = math.sqrt(2) * max(sample.unseen for sample in samples)
    return math.ceil(needed + users * wide * unseen / report.smallest_lift)


def table(report: Report, result: MetricResult) -> list[dict[str, Any]]:
    """One metric, a row for each arm."""
    unit, rows = result.metric.unit, []
    for each in report.split:
        found, answered = result.lifts.get(each.arm), result.samples[each.arm].n
        row = {"Variant": each.arm}
        if result is report.primary:
            least = result.at_least(each.arm) if found else None
            row["Verdict"] = result.verdicts.get(each.arm, "")
            row["By at least"] = "" if least is None else amount(least, unit)
        row |= {
            "Users": f"{each.users:,}",
            "No outcome": f"{each.users - answered:,}",
            "Average": format_value(result.mean(each.arm), unit),
            "Lift seen": describe_lift(found, unit) if found else "baseline",
            "Relative lift": describe_relative(found) if found else "",
        }
        if result.metric.name in report.guarded:
            row["Guardrail"] = _guardrail(report, result, each.arm) if found else ""
        elif result is not report.primary:
            row["Signal"] = _signal(result, each.arm)
        rows.append(row)
    return rows


def _guardrail(report: Report, result: MetricResult, arm: str) -> str:
    if min(result.samples[each].n for each in (arm, report.baseline)) < MIN_USERS:
        return "too few values"
    return "broken" if report.is_worse(result, arm) else "not shown worse"


def _signal(result: MetricResult, arm: str) -> str:
    if result.verdicts.get(arm) in (None, "inconclusive"):
        return ""
    return "higher" if (result.lifts[arm].diff or 0) > 0 else "lower"

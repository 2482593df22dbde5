"""A variant's colour, which is the same on every screen and in every report."""

import re
from collections.abc import Iterable
from itertools import count

from redraft.core.project import Project
from redraft.render.chart_style import nth_colour
from redraft.runs.queries.log import variants_by_first_run

# What tells two sides of one variant apart in a comparison.
_SUFFIX = re.compile(r"(@\d+)?( \(eval \d+\))*$")


def variant_colours(project: Project, labels: Iterable[str]) -> dict[str, str]:
    """Colours are given out in the order in which variants were first run.

    A second version of a variant, or one that has no run yet, borrows one that is free.
    """
    places = {name: at for at, name in enumerate(variants_by_first_run(project))}
    wanted, spare = list(dict.fromkeys(labels)), count(len(places))
    given = {label: places[label] for label in wanted if label in places}
    for label in wanted:
        if label not in given:
            own = places.get(_SUFFIX.sub("", label, count=1))
            given[label] = next(spare) if own is None or own in given.values() else own
    return {label: nth_colour(given[label]) for label in wanted}

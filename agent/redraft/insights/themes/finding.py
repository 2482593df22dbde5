"""Sorting new runs into the themes that there are, and finding themes among those that fit none."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np

from redraft import store
from redraft.core.project import Project
from redraft.core.records import Call, new_id
from redraft.core.wording import count, format_cost, shorten
from redraft.insights.themes import queries as stored
from redraft.insights.themes.naming import Namer, typical_words
from redraft.insights.themes.queries import Item, Kind, Theme, Which, packed, unpacked
from redraft.jobs.background import Job
from redraft.jobs.fan_out import fan_out
from redraft.jobs.pacing import Limits, open_gateway
from redraft.jobs.progress import Progress
from redraft.jobs.state import JobState
from redraft.models import ModelChoice, UnreadableReply, choose, estimate_cost
from redraft.models.budget import Budget
from redraft.models.choice import falls_back
from redraft.models.destinations import sent_to
from redraft.models.embedding import embed
from redraft.runs.queries.log import find_runs
from redraft.runs.queries.teams import team_of_runs
from redraft.runs.selection import Selection
from redraft.stats.grouping import SAME_GROUP, centres, find_groups
from redraft.store.runs import spend_rows

JOB_KEY = "themes"
_MOST_GROUPED = 3000
_FEWEST_RUNS = 2
_FEWEST_TO_ADD = 5
_TIGHT = 0.6
"""What fits no theme is a mixed lot, so a later group must be this like its centre."""
_LEAST_REACH = 0.35
_SHOWN_TO_NAME = 8
_SAME_WORDING = 0.75
_SHOWN_TO_PROPOSE = 80
_SORTED_AT_ONCE = 25
_PROPOSALS = 2
_NOUNS = {"topic": "question", "fault": "complaint"}


def naming_model(
    project: Project, wanted: Selection, model: str | None = None
) -> ModelChoice | None:
    """None where nobody has set a model up: no large download should come of looking at themes."""
    if model == "none" or falls_back("utility", model):
        return None
    return choose(
        "utility", model, team=team_of_runs(project, find_runs(project, wanted, limit=200).run_ids)
    )


def describe_work(project: Project, wanted: Selection, model: ModelChoice | None) -> str:
    """What it will take, and where the text goes."""
    if model is None:
        return "It all happens on this machine. With no model, typical words name the themes."
    complaints = 0 if model.small else stored.count_items(project, "fault", wanted, "unsorted")
    calls = 20 + complaints // _SORTED_AT_ONCE
    cost = estimate_cost(model, 400 * calls + 60 * complaints, 30 * calls + 15 * complaints)
    price = "at an unknown price" if cost is None else f"costing roughly {format_cost(cost)}"
    return f"About {count(calls, 'model call')}, {price}. {sent_to([('utility', model)])}"


def themes_job(
    project: Project,
    wanted: Selection,
    model: ModelChoice | None,
    limits: Mapping[str, Any] | None = None,
) -> Job:
    """All that it has done is stored as it goes, so to start it again is to resume it."""
    # A cached reply would hold a copy of the texts, out of reach of deletion.
    state = JobState(order={"themes": True}, limits=Limits(**limits or {}, cache=False))
    progress, models = state.progress, [model] if model else []
    cap = state.limits.cap_on(models)

    def on_call(call: Call) -> None:
        progress.add_spend([call])
        store.submit(project, spend_rows([call]))

    async def work() -> None:
        async with open_gateway(
            project, state.limits, progress, Budget(cap) if cap else None
        ) as gateway:
            namer = Namer(model, gateway, on_call) if model else None
            for kind in ("topic", "fault"):
                await _Finder(
                    project, kind, wanted, namer, progress, state.limits.at_once(models)
                ).update()

    return Job(project, JOB_KEY, work, state)


class _Finder:
    """A capable model reads every complaint, since likeness of wording often follows the subject
    and not the fault. Questions, and complaints under a small model or none, go by likeness.
    """

    def __init__(
        self,
        project: Project,
        kind: Kind,
        wanted: Selection,
        namer: Namer | None,
        progress: Progress,
        at_once: int,
    ) -> None:
        self._project, self._kind, self._wanted = project, kind, replace(wanted, themes=None)
        self._namer, self._progress, self._at_once = namer, progress, at_once
        self._reader = namer if kind == "fault" and namer and not namer.choice.small else None
        self._placed: dict[str, str | None] = {}

    async def update(self) -> None:
        if not stored.count_items(self._project, self._kind, self._wanted, "unsorted"):
            return
        await self._embed()
        if self._themes():
            await self._sort("unsorted")
        for _ in range(_PROPOSALS if self._reader else 1):
            if not await self._propose():
                break
            await self._sort("themeless")
        if not self._themes():
            await self._sort("unsorted")

    def _themes(self) -> list[Theme]:
        return stored.load_themes(self._project, self._kind)

    def _pages(self, step: str, which: Which) -> Iterator[list[Item]]:
        about = self._project, self._kind, self._wanted, which
        self._progress.begin(f"{step} {_NOUNS[self._kind]}s")
        self._progress.expect(stored.count_items(*about), _NOUNS[self._kind])
        for page in stored.items_of(*about):
            yield page
            self._progress.done += len(page)

    async def _embed(self) -> None:
        for page in self._pages("Reading", "unembedded"):
            texts = list({each.text for each in page})
            vectors = await asyncio.to_thread(embed, texts, self._progress.report)
            by_text = dict(zip(texts, map(packed, vectors), strict=True))
            await store.save(self._project, stored.vector_rows(page, by_text))

    async def _sort(self, which: Which) -> None:
        themes = self._themes()
        for page in self._pages("Sorting", which):
            if not themes:
                stored.store_sorting(self._project, [(each, None) for each in page])
            elif self._reader:
                await self._sort_by_model(
                    self._reader, page, [t for t in themes if not t.merged_into]
                )
            else:
                stored.store_sorting(
                    self._project, zip(page, self._nearest(page, themes), strict=True)
                )
            await asyncio.sleep(0)  # Where a cancel gets in.

    def _nearest(self, page: Sequence[Item], themes: Sequence[Theme]) -> Iterator[str | None]:
        likeness = unpacked(each.vector for each in page) @ unpacked(t.centre for t in themes).T
        for item, row in zip(page, likeness, strict=True):
            nearest = themes[row.argmax()]
            yield self._placed.get(
                item.text, nearest.theme_id if row.max() >= nearest.reach else None
            )

    async def _sort_by_model(
        self, reader: Namer, page: Sequence[Item], themes: Sequence[Theme]
    ) -> None:
        found: dict[str, str | None] = {}

        async def sort(texts: list[str]) -> None:
            with suppress(UnreadableReply):  # They stay unsorted, and are counted as that.
                found.update(await reader.sort(texts, themes))

        texts = list(dict.fromkeys(each.text for each in page))
        batches = [texts[at : at + _SORTED_AT_ONCE] for at in range(0, len(texts), _SORTED_AT_ONCE)]
        try:
            await fan_out(batches, sort, self._at_once)
        finally:
            stored.store_sorting(
                self._project, [(i, found[i.text]) for i in page if i.text in found]
            )

    async def _propose(self) -> bool:
        """True if there are new themes."""
        known = self._themes()
        pool = stored.sample_themeless(self._project, self._kind, self._wanted, _MOST_GROUPED)
        fewest = _FEWEST_TO_ADD if known else _FEWEST_RUNS
        if sum(runs for _, runs in pool) < fewest:
            return False
        self._progress.begin(f"Finding {self._kind}s")
        groups = await asyncio.to_thread(_groups, pool)
        if self._reader:
            new = await self._proposed(self._reader, groups, known)
        else:
            old = unpacked(each.centre for each in known) if known else None
            new = await self._named(
                [g for g in groups if g.runs >= fewest and (old is None or g.is_new(old))], known
            )
        await store.save(self._project, stored.theme_rows(new))
        return bool(new)

    async def _proposed(
        self, reader: Namer, groups: Sequence["_Group"], known: Sequence[Theme]
    ) -> list[Theme]:
        """It is shown some of each group, so that a rare fault is seen too."""
        in_turn = filter(None, chain.from_iterable(zip_longest(*(each.mixed for each in groups))))
        faults = await reader.propose(list(islice(in_turn, _SHOWN_TO_PROPOSE)), known)
        taken = {each.name.casefold() for each in known}
        new = list(
            {f.name.casefold(): f for f in faults if f.name.casefold() not in taken}.values()
        )
        vectors = await asyncio.to_thread(
            embed, [f"{each.name}. {each.description}" for each in new]
        )
        return [
            Theme(
                new_id(),
                "fault",
                shorten(each.name, 80),
                shorten(each.description, 300),
                packed(vector),
                0.5,
            )
            for each, vector in zip(new, vectors, strict=True)
        ]

    async def _named(self, groups: Sequence["_Group"], known: Sequence[Theme]) -> list[Theme]:
        typical = typical_words([each.texts for each in groups])
        names = list(typical)
        self._progress.expect(len(groups), self._kind)

        async def name(at: int) -> None:
            if self._namer:
                with suppress(UnreadableReply):
                    names[at] = await self._namer.name(self._kind, groups[at].shown) or names[at]
            self._progress.advance()

        await fan_out(range(len(groups)), name, self._at_once)
        # Two groups may be told apart by no name, but only a person says that they are one.
        taken, themes = {each.name for each in known}, []
        for group, given, words in zip(groups, names, typical, strict=True):
            taken.add(given := f"{given} ({words.lower()})" if given in taken else given)
            place = packed(group.centre), group.reach
            themes.append(Theme(new_id(), self._kind, given, "", *place, by_wording=True))
            self._placed |= dict.fromkeys(group.texts, themes[-1].theme_id)
        return themes


class _Group:
    """`texts` has the most typical first, and `mixed` has them in no order."""

    def __init__(self, members: Sequence[tuple[Item, int]], centre: Any) -> None:
        vectors = unpacked(item.vector for item, _ in members)
        likeness = vectors @ centre
        self.mixed = [item.text for item, _ in members]
        self.texts = [self.mixed[at] for at in np.argsort(-likeness, kind="stable")]
        self.shown = [self.mixed[at] for at in _unlike(vectors, likeness)]
        self.centre, self.runs = centre, sum(runs for _, runs in members)
        self.tightness = float(likeness.mean())
        self.reach = float(np.clip(np.quantile(likeness, 0.05) - 0.1, _LEAST_REACH, 0.6))

    def is_new(self, known_centres: Any) -> bool:
        return self.tightness >= _TIGHT and (known_centres @ self.centre).max() < SAME_GROUP


def _unlike(vectors: Any, likeness: Any) -> list[int]:
    """Typical texts, but no two nearly the same: a small model takes that for the fault."""
    chosen: list[int] = []
    for at in np.argsort(-likeness, kind="stable").tolist():
        if len(chosen) < _SHOWN_TO_NAME and (vectors[chosen] @ vectors[at] < _SAME_WORDING).all():
            chosen.append(at)
    return chosen


def _groups(pool: Sequence[tuple[Item, int]]) -> list[_Group]:
    vectors = unpacked(item.vector for item, _ in pool)
    labels = find_groups(vectors)
    groups = [
        _Group([pool[at] for at in np.flatnonzero(labels == label).tolist()], centre)
        for label, centre in enumerate(centres(vectors, labels))
    ]
    return sorted(groups, key=lambda each: -each.runs)

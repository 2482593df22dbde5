"""Themes, the texts that are sorted into them, and their counts."""

import base64
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from redraft.core.errors import RedraftError, check_length
from redraft.core.project import Project
from redraft.core.records import LONGEST_NAME
from redraft.insights.queries.trends import ASKERS_THUMBS
from redraft.models.embedding import Vectors
from redraft.runs.queries.selection import where_clause
from redraft.runs.queries.themes import QUESTION, fault_notes
from redraft.runs.selection import Selection
from redraft.store.connection import read, transaction
from redraft.store.database import Database
from redraft.store.paging import pages
from redraft.store.spool import Rows

if TYPE_CHECKING:
    import pandas as pd

Kind = Literal["topic", "fault"]
Which = Literal["unembedded", "unsorted", "themeless"]
_PAGE = 500
_WHICH = {
    "unembedded": "(run_id, item) NOT IN (SELECT (run_id, item) FROM store.vectors)",
    "unsorted": "by_person IS NULL",
    "themeless": "theme_id IS NULL AND by_person IS NOT TRUE",
}


class Theme(NamedTuple):
    theme_id: str
    kind: Kind
    name: str
    description: str
    centre: str
    reach: float
    merged_into: str | None = None
    by_wording: bool = False


class Item(NamedTuple):
    """A question or a complaint. `vector` is None until it has been embedded."""

    run_id: str
    item: str
    text: str
    vector: str | None


class Fault(NamedTuple):
    """Counts of runs. The last three say whose words its delivered runs rest on."""

    theme_id: str
    name: str
    description: str
    delivered: int
    introduced: int
    mended: int
    by_scorers: int
    by_critics: int
    by_comments: int


class Rest(NamedTuple):
    """Runs with a text that is `unsorted`, that `fit_none`, and that failed with no reason."""

    unsorted: int
    fit_none: int
    unexplained: int


class Member(NamedTuple):
    run_id: str
    question: str
    texts: list[str]
    total: int


def packed(vector: Vectors) -> str:
    return base64.b64encode(np.round(vector / np.abs(vector).max() * 127).astype(np.int8)).decode()


def unpacked(texts: Iterable[str | None]) -> Vectors:
    rows = [np.frombuffer(base64.b64decode(each or ""), np.int8) for each in texts]
    vectors = np.array(rows, np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _with(kind: Kind, wanted: Selection) -> tuple[str, dict[str, Any]]:
    """Common tables, of which `items` has each text of this kind and where it stands."""
    where, parameters = where_clause(wanted)
    runs = f"(FROM store.run_facts WHERE {where} AND steered_from IS NULL)"
    texts = f"""texts AS (
        SELECT run_id, '{QUESTION}' AS item, left(question, 1000) AS text
        FROM {runs} WHERE question <> ''
    )"""
    if kind == "fault":
        texts = f"{fault_notes(runs)}, texts AS (SELECT DISTINCT run_id, item, text FROM notes)"
    return (
        f"WITH {texts}, items AS (FROM texts LEFT JOIN store.theme_items USING (run_id, item))",
        parameters,
    )


def load_themes(project: Project, kind: Kind | None = None) -> list[Theme]:
    """Those that were merged too, since their centres still draw texts to the other."""
    with read(project) as db:
        query = "FROM store.themes WHERE kind = coalesce(?, kind) ORDER BY theme_id"
        return db.select(Theme, query, [kind])


def count_items(project: Project, kind: Kind, wanted: Selection, which: Which) -> int:
    tables, parameters = _with(kind, wanted)
    with read(project) as db:
        return db.value(f"{tables} SELECT count(*) FROM items WHERE {_WHICH[which]}", parameters)


def items_of(project: Project, kind: Kind, wanted: Selection, which: Which) -> Iterator[list[Item]]:
    """Texts that are alike come together."""
    tables, parameters = _with(kind, wanted)
    query = f"""{tables} SELECT run_id, item, text, vector
        FROM (FROM items WHERE {_WHICH[which]}) LEFT JOIN store.vectors USING (run_id, item)
        ORDER BY hash(text)"""
    return pages(project, Item, query, parameters, _PAGE)


def sample_themeless(
    project: Project, kind: Kind, wanted: Selection, most: int
) -> list[tuple[Item, int]]:
    """Distinct texts, each with how many runs have it: those that recur, and then any."""
    tables, parameters = _with(kind, wanted)
    query = f"""{tables}, drawn AS (
            SELECT min(run_id) AS run_id, min(item) AS item, text, count(*) AS runs
            FROM items SEMI JOIN store.vectors USING (run_id, item) WHERE {_WHICH["themeless"]}
            GROUP BY text ORDER BY least(runs, 2) DESC, md5(text) LIMIT {most:d}
        )
        SELECT run_id, item, text, vector, runs FROM drawn JOIN store.vectors USING (run_id, item)
        ORDER BY md5(text)"""
    with read(project) as db:
        return [(Item(*row[:4]), row[4]) for row in db.execute(query, parameters).fetchall()]


def theme_rows(themes: Iterable[Theme]) -> Rows:
    return {"themes": [each._asdict() for each in themes]}


def vector_rows(items: Sequence[Item], by_text: Mapping[str, str]) -> Rows:
    return {
        "vectors": [{"run_id": i.run_id, "item": i.item, "vector": by_text[i.text]} for i in items]
    }


def store_sorting(project: Project, placed: Iterable[tuple[Item, str | None]]) -> None:
    """A theme that was merged meanwhile passes its texts on."""
    with transaction(project) as db:
        into = {each.theme_id: each.merged_into for each in load_themes(project)}
        rows = [
            {
                "run_id": i.run_id,
                "item": i.item,
                "theme_id": into.get(theme or "") or theme,
                "by_person": False,
            }
            for i, theme in placed
            if theme is None or theme in into
        ]
        db.insert("theme_items", rows)


def fault_counts(project: Project, wanted: Selection) -> tuple[list[Fault], Rest]:
    """The most delivered first."""
    tables, parameters = _with("fault", wanted)
    counted = f"""{tables}
        SELECT theme_id, name, description, count(*) FILTER (delivered) AS delivered,
            count(*) FILTER (introduced) AS introduced, count(*) FILTER (mended) AS mended,
            count(*) FILTER (delivered AND 'scorer' IN sources) AS by_scorers,
            count(*) FILTER (delivered AND 'critic' IN sources) AS by_critics,
            count(*) FILTER (delivered AND 'comment' IN sources) AS by_comments
        FROM faults JOIN store.themes USING (theme_id) GROUP BY ALL
        HAVING bool_or(faults.delivered OR faults.mended) ORDER BY 4 DESC, 6 DESC, name"""
    rest = f"""{tables}
        SELECT count(*) FILTER (waits) AS unsorted, count(*) FILTER (astray) AS fit_none, (
            SELECT count(*) FROM sound JOIN answered USING (run_id)
            WHERE round = delivered_round AND NOT passed
                AND run_id NOT IN (SELECT run_id FROM notes WHERE on_delivered)
        ) AS unexplained
        FROM (
            SELECT bool_or(NOT is_sorted) AS waits,
                bool_and(is_sorted AND theme_id IS NULL) FILTER (on_delivered) AS astray
            FROM sorted GROUP BY run_id
        )"""
    with read(project) as db:
        found = db.select(Fault, counted, parameters) if load_themes(project, "fault") else []
        return found, db.only(Rest, rest, parameters)


def topics_by_run(project: Project, wanted: Selection) -> "pd.DataFrame":
    """`run_id`, `theme_id`, `is_sorted` and `thumb`."""
    tables, parameters = _with("topic", wanted)
    query = f"""{tables} SELECT run_id, theme_id, by_person IS NOT NULL AS is_sorted, thumb
        FROM items LEFT JOIN {ASKERS_THUMBS} USING (run_id) ORDER BY run_id"""
    with read(project) as db:
        return db.frame(query, parameters)


def members(
    project: Project, kind: Kind, theme_id: str | None, wanted: Selection, limit: int, offset: int
) -> list[Member]:
    """The runs of a theme, or those that fit none, the latest first."""
    tables, parameters = _with(kind, wanted)
    query = f"""{tables}
        SELECT run_id, left(question, 300) AS question, texts, total FROM (
            SELECT run_id, list(text ORDER BY item) AS texts, count(*) OVER () AS total FROM items
            WHERE by_person IS NOT NULL AND theme_id IS NOT DISTINCT FROM $theme
            GROUP BY run_id ORDER BY run_id DESC LIMIT {limit:d} OFFSET {offset:d}
        ) JOIN store.run_starts USING (run_id) ORDER BY run_id DESC"""
    with read(project) as db:
        return db.select(Member, query, parameters | {"theme": theme_id})


def rename_theme(project: Project, shown: Theme, name: str) -> None:
    check_length("A theme's name", len(name := " ".join(name.split())), LONGEST_NAME)
    if not name:
        raise RedraftError("A theme needs a name.")
    with transaction(project) as db:
        if (now := _standing(db, shown.theme_id)).name not in (shown.name, name):
            raise RedraftError(f"Someone has just renamed it “{now.name}”, so yours was not saved.")
        db.insert("themes", [now._replace(name=name)._asdict()])


def merge_themes(project: Project, theme_id: str, into: str) -> None:
    with transaction(project) as db:
        if _standing(db, theme_id).kind != _standing(db, into).kind or theme_id == into:
            raise RedraftError("A theme merges only into another of its kind.")
        moved = {"old": theme_id, "new": into}
        db.execute(
            "UPDATE store.themes SET merged_into = $new WHERE $old IN (theme_id, merged_into)",
            moved,
        )
        db.execute("UPDATE store.theme_items SET theme_id = $new WHERE theme_id = $old", moved)


def move_run(
    project: Project, kind: Kind, run_id: str, theme_id: str | None, into: str | None
) -> None:
    """A person's word, which no later sorting changes. None is no theme."""
    with transaction(project) as db:
        if into:
            _standing(db, into)
        db.execute(
            "UPDATE store.theme_items SET theme_id = ?, by_person = true WHERE run_id = ? "
            f"AND theme_id IS NOT DISTINCT FROM ? AND (item = '{QUESTION}') = ?",
            [into, run_id, theme_id, kind == "topic"],
        )


def forget_themes(project: Project, kind: Kind) -> None:
    """With people's corrections. Their texts' vectors stay."""
    with transaction(project) as db:
        db.execute("DELETE FROM store.themes WHERE kind = ?", [kind])
        db.execute(
            f"DELETE FROM store.theme_items WHERE (item = '{QUESTION}') = ?", [kind == "topic"]
        )


def _standing(db: Database, theme_id: str) -> Theme:
    query = "FROM store.themes WHERE theme_id = ? AND merged_into IS NULL"
    if found := db.first(Theme, query, [theme_id]):
        return found
    raise RedraftError("That theme has just been merged or removed, so nothing was done.")

"""What is asked of a whole history."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from redraft.store.database import Database
from redraft.store.migrate import OWN_TABLES
from redraft.store.sweep import Sweep, stored_tables

# Tables that opening the app fills by itself, or that only follow others.
_NO_WORK = OWN_TABLES | {"deleted_runs", "case_lists", "suite_cases"}


class SavedSuite(NamedTuple):
    name: str
    version: int
    description: str


def count_runs(db: Database) -> int:
    return db.value("SELECT count(*) FROM store.run_facts")


def read_every_value(db: Database, history: Path) -> None:
    """Damage shows only in a block that is read."""
    sweep = Sweep(db, history)
    for table in stored_tables(db):
        for rows in sweep.slices(table):
            db.value(f"SELECT bit_xor(hash(t)) FROM store.{table} t WHERE {rows}")


def holds_more_than(db: Database, suites: set[SavedSuite], variants: Collection[str]) -> bool:
    """Whether it has anything but these suites and the first versions of these variants."""
    saved = "SELECT name, version, description FROM store.suites WHERE NOT deleted"
    if not suites.issuperset(db.select(SavedSuite, saved)):
        return True
    own_variants = "SELECT 1 FROM store.variants WHERE version > 1 OR NOT list_contains(?, name)"
    others = stored_tables(db).keys() - _NO_WORK - {"suites", "variants"}
    return bool(db.value(own_variants, [list(variants)])) or any(
        db.value(f"SELECT 1 FROM store.{table} LIMIT 1") for table in others
    )


def count_contents(db: Database) -> dict[str, int]:
    """By the noun for each kind of thing. Starters are counted too."""
    queries = {
        "run": "store.run_facts",
        "eval": "store.evals",
        "label": "labels",
        "comment": "store.comments",
        "variant": "(SELECT DISTINCT name FROM store.variants)",
        "suite": "(SELECT DISTINCT name FROM store.suites WHERE NOT deleted)",
        "rubric": "(SELECT DISTINCT name FROM store.judges)",
        "lesson": "store.lessons",
        "experiment": "store.experiments",
        "live name": "(SELECT DISTINCT live_name FROM experiment_events WHERE live_name <> '')",
        "training set": "store.training_sets",
    }
    return {noun: db.value(f"SELECT count(*) FROM {rows}") for noun, rows in queries.items()}


def work_under_way(db: Database) -> str | None:
    return db.value(
        "SELECT 'The experiment ' || name FROM store.experiments WHERE status = 'running' "
        "UNION ALL SELECT 'A question' FROM store.run_facts WHERE stop_reason IS NULL LIMIT 1"
    )

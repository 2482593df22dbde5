"""What a deletion takes with it, what it can't reach, and what it must wait for, in words."""

from redraft.core.project import Project
from redraft.core.words import count, joined
from redraft.projects.deletion.training_sets import ThinnedSet
from redraft.store import spool
from redraft.store.database import Database
from redraft.store.leases import is_claimed

_MOST_NAMED = 5
_DOOMED = "(SELECT * FROM store.run_starts SEMI JOIN doomed_runs USING (run_id))"
_SPARED = "(SELECT * FROM store.run_facts ANTI JOIN doomed_runs USING (run_id))"
_NAMED = "(SELECT * FROM store.run_starts SEMI JOIN (FROM matches WHERE named) USING (run_id))"


def _pinning(table: str, key: str, column: str) -> str:
    return (
        f"SELECT {key} FROM store.{table} "
        f"SEMI JOIN struck_lessons ON contains({column}, to_json(lesson)::VARCHAR)"
    )


PINNING_EVALS = _pinning("eval_variants", "eval_id", "pins")
PINNING_EXPERIMENTS = _pinning("experiments", "name", "definition")


def copies_removed(project: Project, db: Database, sets: list[ThinnedSet]) -> tuple[str, ...]:
    lines = []
    if runs := _some(db, "SELECT run_id FROM doomed_runs WHERE why = 'follow_up'"):
        lines.append(f"{count(runs[0], 'later turn')} of the same conversation: {runs[1]}")
    lines += _case_lines(db)
    for each in sets:
        whole = ", and so the whole set" if each.is_emptied else ""
        lines.append(f"{count(each.removed, 'example')} in the training set '{each.name}'{whole}")
    lines += _lesson_lines(db)
    if calls := db.value("SELECT count(DISTINCT call_id) FROM blanked_calls"):
        lines.append(f"The text of {count(calls, 'call')} by pairwise judges and prompt searches")
    if users := _some(db, "FROM doomed_users"):
        lines.append(
            f"The id, experiment arms and outcomes of {count(users[0], 'user')}: {users[1]}"
        )
    if damaged := spool.damaged_files(project.folder):
        lines.append(f"{count(len(damaged), 'damaged file')} that had been set aside")
    return tuple(lines)


def copies_left(db: Database, sets: list[ThinnedSet]) -> tuple[str, ...]:
    lines = _tuning_lines(db, sets)
    if results := _some(db, "SELECT result FROM tuning_jobs SEMI JOIN searched USING (job_id)"):
        lines.append(f"What a prompt search may have learnt, in the variant {results[1]}")
    asked = f"SELECT question FROM {_NAMED} WHERE question <> ''"
    if runs := _some(db, f"SELECT run_id FROM {_SPARED} WHERE question IN ({asked})"):
        lines.append(f"The same question in {count(runs[0], 'other run')}: {runs[1]}")
    if suites := _some(
        db,
        f"SELECT suite FROM cases ANTI JOIN doomed_cases USING (case_id) WHERE input IN ({asked})",
    ):
        lines.append(f"The same question in a case that was not made from it, in {suites[1]}")
    users = f"SELECT user_id FROM {_NAMED} ANTI JOIN doomed_users USING (user_id)"
    if users_left := _some(db, users):
        lines.append(
            f"The id of {count(users_left[0], 'user')} with other runs, which go if you delete "
            f"by user: {users_left[1]}"
        )
    return (*lines, "Earlier exports and backups, and whatever a model's provider has kept")


def work_in_the_way(project: Project, db: Database, sets: list[ThinnedSet]) -> str | None:
    """Work in progress that has a copy in hand, and would write it back."""
    if eval_id := db.value(
        f"""FROM running_evals INTERSECT (
            SELECT eval_id FROM store.evals SEMI JOIN changed_lists USING (suite_id)
            UNION {PINNING_EVALS} UNION SELECT eval_id FROM {_DOOMED}
        )"""
    ):
        return f"The eval {eval_id}"
    if run_id := db.value("SELECT run_id FROM going SEMI JOIN doomed_runs USING (run_id)"):
        return f"The run {run_id}"
    jobs = db.column(
        """SELECT job_id FROM store.tuning_jobs
        WHERE (state ->> '$.held_out.suite_id') IN (SELECT suite_id FROM changed_lists)
            OR job_id IN (SELECT job_id FROM searched)
            OR (state ->> 'kind') = 'prompt' AND (state ->> '$.held_out.suite') IN (
                SELECT name FROM store.suites SEMI JOIN changed_lists USING (suite_id)
            )
            OR list_contains(?, state ->> '$.training.set_id')
                AND (state ->> '$.training.remote_file') IS NULL
                AND (state ->> '$.training.model') IS NULL
        """,
        [["", *(each.folder.name for each in sets)]],
    )
    return next(
        (f"The tuning job {job}" for job in jobs if is_claimed(project, f"tuning-{job}")), None
    )


def _some(db: Database, query: str) -> tuple[int, str] | None:
    """How many different names a query gives, and the first few in words."""
    total, names = db.execute(
        f"SELECT count(*), min(name, {_MOST_NAMED}) "
        f"FROM (SELECT DISTINCT name FROM ({query}) t(name) WHERE name IS NOT NULL)"
    ).fetchall()[0]
    if not total:
        return None
    return total, joined([*names, f"{total - len(names):,} more"] if total > len(names) else names)


def _case_lines(db: Database) -> list[str]:
    lines = []
    for row in db.rows(
        """SELECT name, count(DISTINCT case_id) AS cases, count(DISTINCT version) AS versions,
            NOT EXISTS (
                FROM store.suites o LEFT JOIN changed_lists l USING (suite_id)
                WHERE o.name = s.name AND NOT o.deleted AND l.size IS DISTINCT FROM 0
            ) AS emptied
        FROM store.suites s JOIN dropped_cases USING (suite_id) WHERE NOT deleted
        GROUP BY name ORDER BY name"""
    ):
        lines.append(
            f"{count(row['cases'], 'case')} in {count(row['versions'], 'version')} of the suite "
            f"'{row['name']}'" + ", and so the whole suite" * row["emptied"]
        )
    if notes := _some(db, "SELECT case_id FROM struck_notes"):
        lines.append(f"The note on what went wrong, on {count(notes[0], 'case')}: {notes[1]}")
    if runs := db.value("SELECT count(*) FROM doomed_runs WHERE why = 'case'"):
        lines.append(f"{count(runs, 'run')} of those cases")
    evals = "SELECT name FROM store.evals"
    shrunk = "SEMI JOIN dropped_cases USING (suite_id) ANTI JOIN doomed_evals USING (eval_id)"
    if names := _some(db, f"{evals} {shrunk}"):
        lines.append(f"Its cases in evals that keep their other results: {names[1]}")
    if names := _some(db, f"{evals} SEMI JOIN doomed_evals USING (eval_id)"):
        emptied = count(db.value("SELECT count(*) FROM doomed_evals"), "eval")
        lines.append(f"{emptied} left with no run: {names[1]}")
    return lines


def _lesson_lines(db: Database) -> list[str]:
    lines = []
    if lessons := db.value(
        "SELECT count(*) FROM store.lessons SEMI JOIN doomed_runs USING (run_id)"
    ):
        lines.append(count(lessons, "lesson"))
    given = {
        "run": "SELECT run_id FROM carriers WHERE known",
        "eval": f"{PINNING_EVALS} EXCEPT FROM doomed_evals",
        "experiment": PINNING_EXPERIMENTS,
    }
    if places := [
        count(found[0], noun) for noun, query in given.items() if (found := _some(db, query))
    ]:
        lines.append(f"A lesson's wording in the prompts of {joined(places)}")
    return lines


def _tuning_lines(db: Database, sets: list[ThinnedSet]) -> list[str]:
    """Of a set that has been deleted, all that is known is when it was used."""
    thinned = {each.folder.name for each in sets}
    present = set(db.column("SELECT set_id FROM store.training_sets"))
    trainings = db.column(
        "SELECT state -> 'training' FROM store.tuning_jobs WHERE (state ->> 'kind') <> 'prompt' "
        f"AND created_at >= (SELECT min(started_at) FROM {_DOOMED}) ORDER BY created_at"
    )
    lines = []
    for training in filter(None, trainings):
        if training["set_id"] in present - thinned:
            continue
        doubt = "" if training["set_id"] in thinned else ", if its training set had the text"
        uploads = {training["remote_file"], *training["uploads"].values()}
        for file in sorted(filter(None, uploads)):
            url = training["endpoint"]["url"]
            lines.append(f"The file {file} at {url}{doubt}. Delete it there")
        if training["model"]:
            lines.append(f"What the model {training['model']} has learnt{doubt}")
    return lines

"""Which column of a sheet gives which field of a case."""

from collections.abc import Iterable, Mapping

from redraft.tables.errors import ChoiceNeeded, TableError, column_flag, listed, quoted
from redraft.tables.formats.json_rows import VERBATIM
from redraft.tables.grid.header import column_key
from redraft.tables.grid.table import Table

ATTACHED_FILES = "attached files"
"""Not "attachments", which many a sheet of emails has as a variable."""

# Names in an earlier group win. Two columns from one group are a question for the user.
FIELD_NAMES: dict[str, tuple[tuple[str, ...], ...]] = {
    "input": (
        ("input", VERBATIM),
        ("question", "questions", "prompt", "prompts", "query", "queries", "inputs"),
        ("user input", "user question", "user query", "user prompt", "user message"),
        ("customer question", "customer message", "question text", "input text", "message"),
        ("input question", "inputs question", "inputs input", "inputs query", "input query",
         "question stem", "problem"),
        ("frage", "pregunta", "pergunta", "domanda", "vraag"),
    ),
    "expected": (
        ("expected",),
        ("expected answer", "expected answers", "expected output", "expected response",
         "expected result", "expected reply"),
        ("reference answer", "ideal answer", "correct answer", "gold answer", "ground truth",
         "ideal"),
        ("best answer", "ground truths", "reference output", "reference outputs", "gold answers",
         "golden answers", "reference answers", "accepted answers", "acceptable answers"),
        ("correct answers",),
        # Each of these is what a model said in some sheets, or something else again.
        ("answer", "answers", "antwort", "réponse", "respuesta", "resposta", "answer key",
         "target", "targets", "reference", "references", "outputs", "output answer",
         "outputs answer", "outputs output"),
    ),
    "id": (("id",), ("case id", "test id", "question id")),
    "context": (
        ("context",),
        ("contexts", "retrieved context", "retrieved contexts"),
        ("retrieval context", "reference context", "reference contexts", "inputs context",
         "input context"),
    ),
    "instructions": (("instructions",),),
    "turns": (("turns", "earlier turns"),),
    "checks": (("checks",),),
    "expected_behaviour": (("expected behaviour", "expected behavior"),),
    "went_wrong": (("went wrong", "what went wrong"),),
    "attachments": ((ATTACHED_FILES,),),
    "tool_results": (("canned results", "canned tool results", "tool results"),),
    "vars": (("vars",),),
}  # fmt: skip

FIELD_TITLES = {
    "input": "Question",
    "expected": "Expected answer",
    "id": "Id",
    "context": "Context",
    "instructions": "Instructions",
    "turns": "Earlier turns",
    "checks": "Checks",
    "expected_behaviour": "Expected behaviour",
    "went_wrong": "What went wrong",
    "attachments": "Attached files",
    "tool_results": "Tool results",
}

_FIELDS = {
    column_key(name): field
    for field, groups in FIELD_NAMES.items()
    for group in groups
    for name in group
}
CASE_HINTS = (*_FIELDS, "__expected", "__expected1", "instruction", "choices", "messages")


def field_for(column: str) -> str | None:
    """The field of a case that a column of this name fills, or None for a variable."""
    return _FIELDS.get(column_key(column))


def best_names(names: Iterable[str], field: str) -> list[str]:
    """Like `candidates`, for the keys of an object."""
    return candidates(Table("", list(names), lambda: iter(())), field)


def candidates(table: Table, field: str) -> list[str]:
    """The columns with the best claim to a field. More than one is a tie."""
    return next((found for group in FIELD_NAMES[field] if (found := table.matching(*group))), [])


def map_columns(
    table: Table, chosen: Mapping[str, str | None], *, need_question: bool = True
) -> dict[str, str]:
    """The column for each field that has one. `chosen` overrules names; None there means none."""
    if unknown := chosen.keys() - FIELD_NAMES.keys():
        raise TableError(f"A case has no field {listed(unknown)}. It has {listed(FIELD_NAMES)}.")
    mapping = {field: column for field, name in chosen.items() if (column := table.picked(name))}
    taken = list(mapping.values())
    if twice := next((column for column in taken if taken.count(column) > 1), None):
        raise TableError(f"The column {quoted(twice)} is chosen for two things. Choose another.")
    for field in FIELD_NAMES:
        found = [] if field in chosen else [c for c in candidates(table, field) if c not in taken]
        if len(found) == 1:
            mapping[field] = found[0]
        elif found and (need_question or field != "input"):
            raise ChoiceNeeded(
                f"{table.name} has several columns that could be the "
                f"{FIELD_TITLES.get(field, field).lower()}: {listed(found)}. "
                f"Choose one ({column_flag(field)} NAME).",
                field,
                found,
            )
    if need_question and "input" not in mapping:
        raise ChoiceNeeded(
            f"{table.name} has no question column. Its columns are {listed(table.columns)}. "
            'Choose one with --input-column NAME, or call one "input" or "question". If the first '
            "row is a case and not a header, add --header-row 0 and choose columns by number: "
            "--input-column 1 --expected-column 2.",
            "input",
            table.columns,
        )
    return mapping

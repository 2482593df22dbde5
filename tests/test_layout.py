"""The rules of the layout that import-linter can't hold."""

import ast
import pkgutil
from pathlib import Path

import redraft

LIBRARY = Path(redraft.__file__).parent
FEATURES = {
    file.relative_to(LIBRARY): ast.parse(file.read_text(encoding="utf-8"))
    for file in LIBRARY.rglob("*.py")
    if LIBRARY / "store" not in file.parents
}


def test_no_submodule_shares_a_name_with_the_public_api():
    """Importing it would put the module in the function's place."""
    submodules = {each.name for each in pkgutil.iter_modules(redraft.__path__)}
    assert "evals" in submodules
    assert submodules & set(redraft.__all__) == set()


def test_nothing_yields_while_it_holds_the_history():
    """The caller, which may be drawing a page, would hold the lock without knowing."""
    holds = [
        (file, node)
        for file, tree in FEATURES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.With)
        for item in node.items
        if ast.unparse(item).removeprefix("store.").startswith(("read(", "transaction(", "alone("))
    ]
    assert holds
    assert [
        f"{file}:{inner.lineno}"
        for file, node in holds
        for inner in ast.walk(node)
        if isinstance(inner, ast.Yield | ast.YieldFrom)
    ] == []


def test_sql_is_run_only_by_the_store_and_by_queries_modules():
    running_sql = {
        file
        for file, tree in FEATURES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "db"
        if node.attr not in ("atomically", "checkpoint")
    }
    assert running_sql
    assert {file for file in running_sql if "queries" not in (file.stem, *file.parts)} == set()

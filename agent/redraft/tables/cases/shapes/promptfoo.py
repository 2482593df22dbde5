"""promptfoo's assertions as Redraft's checks, with the meaning that they have in promptfoo."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from redraft.tables.errors import MAX_ROW_CHARACTERS, TableError, quoted, too_long
from redraft.tables.grid.header import column_key
from redraft.tables.grid.numbers import parse_number

_RUNS_CODE = {"javascript", "fn", "eval", "python", "ruby", "webhook", "file", "package"}
_UNSUPPORTED = re.compile(
    r"similar(:\w+)?|levenshtein|rouge-\w|bleu|gleu|meteor|perplexity(-score)?|classifier|pi"
    r"|moderation|guardrails|factuality|g-eval|model-graded-[\w-]+|answer-relevance|select-best"
    r"|context-(faithfulness|recall|relevance)|conversation-relevance|search-rubric|max-score"
    r"|(is|contains)-(sql|xml|html)|is-refusal|is-valid-[\w-]+|finish-reason|tool-call-f1"
    r"|trace-[\w-]+|trajectory|skill-used|assert-set"
)
_SUPPORTED = re.compile(
    r"equals|i?contains(-any|-all)?|starts-with|regex|is-json|contains-json|cost|latency"
    r"|word-count|llm-rubric|grade"
)
_ASSERTION = re.compile(r"([a-z][a-z\d-]*)(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.DOTALL)
_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_ITEM = re.compile(r'[\s,]*+(?:"((?:\\["\\]|""|[^"])*+)"\s*+(?=,|\Z)|([^",][^,]*+)|\Z)')
_ESCAPED = re.compile(r'\\(["\\])|"(")')
_ONLY_LABELS = ("__description", "__metadata", "__metric")


@dataclass
class Assertions:
    """What one case's assertions come to. `values` fills `{{name}}` in them."""

    values: dict[str, str]
    checks: list[str] = field(default_factory=list)
    rubrics: list[str] = field(default_factory=list)
    expected: str | None = None
    _filled_in: int = 0

    def add_cell(self, cell: str) -> None:
        """Read `TYPE: VALUE`, `TYPE(THRESHOLD)`, or bare text, which means `equals`."""
        match = _ASSERTION.fullmatch(cell)
        kind = match[1].removeprefix("not-") if match else ""
        runs_code = kind in _RUNS_CODE and ":" in cell
        if match and (runs_code or _SUPPORTED.fullmatch(kind) or _UNSUPPORTED.fullmatch(kind)):
            self._add(match[1], (match[3] or "").strip(), match[2])
        else:
            self._add("equals", cell, None)

    def add_objects(self, assertions: object) -> None:
        """Read the `assert` list of a test in JSON."""
        for each in assertions if isinstance(assertions, list) else [assertions]:
            if not isinstance(each, dict) or not isinstance(each.get("type"), str):
                raise TableError('Each assertion needs a type, as in {"type": "is-json"}.')
            if each.keys() & {"transform", "contextTransform"}:
                raise TableError(_would_run_code("transform"))
            self._add(each["type"], each.get("value", ""), each.get("threshold"))

    def _variable(self, placeholder: re.Match[str]) -> str:
        value = self.values.get(placeholder[1], placeholder[0])
        self._filled_in += len(value)
        if self._filled_in > MAX_ROW_CHARACTERS:
            raise too_long("With its variables filled in, the assertion")
        return value

    def _add(self, name: str, value: Any, threshold: object) -> None:
        kind = name.removeprefix("not-")
        if kind in _RUNS_CODE:
            raise TableError(_would_run_code("file://" if kind == "file" else kind))
        if isinstance(value, str):
            if value.startswith(("file://", "package:")):
                raise TableError(_would_run_code(value.partition(":")[0] + ":"))
            value = _PLACEHOLDER.sub(self._variable, value)
        if not _SUPPORTED.fullmatch(kind):
            raise TableError(
                f"Redraft has no check like promptfoo's {quoted(kind)}. Remove it, or say what "
                "you expect in words, after llm-rubric:"
            )
        if kind in ("llm-rubric", "grade"):
            rubric = _text(value, kind)
            self.rubrics.append(rubric if kind == name else f"This must not be so: {rubric}")
            return
        checks = _checks(kind, value, threshold, negated=kind != name)
        self.checks += checks if kind == name else [f"not_{check}" for check in checks]
        if name == "equals" and self.expected is None:
            self.expected = _text(value, kind)


def is_assertion_column(column: str) -> bool:
    return column_key(column).startswith("__expected")


def is_label_column(column: str) -> bool:
    """Columns that promptfoo only displays, and so can be left out without changing a result."""
    return column_key(column).startswith(_ONLY_LABELS)


def is_setting_column(column: str) -> bool:
    """Columns that change how promptfoo runs or passes a test."""
    names = ("__prefix", "__suffix", "__threshold", "__provideroutput", "__config")
    return column_key(column).startswith(names)


def _would_run_code(kind: str) -> str:
    return (
        f"The {quoted(kind)} assertion would run code or reach outside the sheet, which Redraft "
        "never does. Use one such as contains:, regex: or llm-rubric: instead."
    )


def _text(value: object, kind: str) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if not text.strip():
        raise TableError(f"The {quoted(kind)} assertion needs a value after the colon.")
    return text


def _items(text: str) -> list[str]:
    """Commas separate them, except inside double quotes."""
    items, at = [], 0
    while at < len(text):
        if not (item := _ITEM.match(text, at)):
            raise TableError(f"In {quoted(text)}, a quoted item must end with a quote and a comma.")
        if item[1] is not None:
            items.append(_ESCAPED.sub(r"\1\2", item[1]))
        elif item[2]:
            items.append(item[2].strip())
        at = item.end()
    return items


def _literal(text: str) -> str:
    escaped = re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text)
    return re.sub(r"\s\Z", lambda match: f"[{match[0]}]", escaped)


def _checks(kind: str, value: Any, threshold: object, negated: bool) -> list[str]:
    if kind in ("cost", "latency"):
        limit = parse_number(str(value if threshold is None else threshold))
        if limit is None:
            raise TableError(f"The {quoted(kind)} assertion needs a limit, as in {kind}(1).")
        return [f"max_cost:{limit:.12g}" if kind == "cost" else f"max_seconds:{limit / 1000:.12g}"]
    if kind in ("is-json", "contains-json", "word-count"):
        return _shape_checks(kind, value, negated)
    if kind == "equals" and isinstance(value, dict | list):
        return [f"json_equals:{_text(value, kind)}"]

    # Redraft's text checks ignore letter case and match whole words, so these become patterns.
    if kind == "regex":
        return [f"regex:(?-i){_text(value, kind)}"]
    if kind in ("equals", "starts-with"):
        end = r"\Z" if kind == "equals" else ""
        return [rf"regex:(?-i)\A{_literal(_text(value, kind))}{end}"]
    if not kind.endswith(("-any", "-all")):
        value = [value]
    elif not isinstance(value, list):
        value = _items(_text(value, kind))
    phrases = [_text(each, kind) for each in value or [""]]
    start = "regex:(?i)" if kind.startswith("i") else "regex:(?-i)"
    if kind.endswith("-all"):
        return [start + r"\A" + "".join(rf"(?=[\s\S]*{_literal(each)})" for each in phrases)]
    return [start + "|".join(map(_literal, phrases))]


def _shape_checks(kind: str, value: Any, negated: bool) -> list[str]:
    if kind == "word-count":
        bounds = value if isinstance(value, dict) else dict.fromkeys(("min", "max"), value)
        checks = [f"{end}_words:{bounds[end]}" for end in ("min", "max") if end in bounds]
    elif not value:
        checks = ["json:strict" if kind == "is-json" else "contains_json"]
    else:
        checks = ["json:strict", f"json_schema:{_text(value, kind)}"] if kind == "is-json" else []
    if not checks or (negated and len(checks) > 1):
        raise TableError(f"Redraft has no check like this use of promptfoo's {quoted(kind)}.")
    return checks

"""Checks on answers that should be JSON."""

import json
import re
from collections.abc import Hashable, Iterator
from itertools import islice
from typing import Any, NoReturn

import regex

from redraft.core.records import Run
from redraft.scorers.checks.base import CheckError, CheckResult, Test, quoted
from redraft.scorers.reading.words import normalise

_OPENING_FENCE = re.compile(r"```(?:json)?", re.IGNORECASE)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)


def read_json(text: str, *, fenced: bool = True) -> Any:
    """The whole text as JSON, alone or in one code fence. Raises ValueError."""
    text = text.strip()
    if fenced and (fence := _OPENING_FENCE.match(text)) and text.endswith("```"):
        text = text[fence.end() : -3]
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def is_json(argument: str) -> Test:
    if argument not in ("", "strict"):
        raise CheckError("it takes nothing after the colon, or `strict`")

    def test(answer: str, run: Run) -> CheckResult:
        try:
            read_json(answer, fenced=not argument)
        except ValueError as error:
            return _not_json(error)
        return CheckResult(True, "It is valid JSON.")

    return test


def contains_json(argument: str) -> Test:
    if argument:
        raise CheckError("it takes nothing after the colon")

    def test(answer: str, run: Run) -> CheckResult:
        for opening in islice(re.finditer(r"[{\[]", answer), 1000):
            try:
                _DECODER.raw_decode(answer, opening.start())
            except (ValueError, RecursionError):
                continue
            return CheckResult(True, "It contains JSON.")
        return CheckResult(False, "It contains no JSON object or array.")

    return test


def json_equals(argument: str) -> Test:
    if argument:
        _read_argument(argument)

    def test(answer: str, run: Run) -> CheckResult:
        try:
            wanted = read_json(argument or run.case.expected or "")
        except ValueError:
            return CheckResult(None, "The expected answer is not JSON.")
        try:
            differences = list(islice(_differences(read_json(answer), wanted, "$"), 3))
        except (ValueError, RecursionError) as error:
            return _not_json(error)
        return CheckResult(not differences, " ".join(differences) or "It is the expected JSON.")

    return test


def json_schema(argument: str) -> Test:
    import jsonschema
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    schema = _read_argument(argument)
    if not isinstance(schema, dict):
        raise CheckError("the schema must be a JSON object")
    try:
        dialect = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
        dialect.check_schema(schema)
    except (
        jsonschema.SchemaError,
        TypeError,
        AttributeError,
        RecursionError,
        OverflowError,
    ) as error:
        raise CheckError(f"the schema is not valid ({str(error).splitlines()[0]})") from None
    quick = jsonschema.validators.extend(dialect, {"uniqueItems": _unique_items})
    # A $ref back to a root that names its dialect would switch to that dialect's own keywords.
    schema.pop("$schema", None)
    # With an empty registry, a $ref to a URL is an error instead of a download.
    validator = quick(schema, registry=Registry())

    def test(answer: str, run: Run) -> CheckResult:
        try:
            value = read_json(answer)
        except ValueError as error:
            return _not_json(error)
        try:
            faults = list(islice(validator.iter_errors(value), 3))
        except (Unresolvable, regex.error, RecursionError, ArithmeticError, ValueError) as error:
            return CheckResult(None, f"The schema could not be applied: {quoted(str(error))}.")
        reason = " ".join(f"At {fault.json_path}: {fault.message[:200]}." for fault in faults)
        return CheckResult(not faults, reason or "It fits the schema.")

    return test


def _unique_items(validator: Any, wanted: bool, instance: Any, schema: Any) -> Iterator[Any]:
    """jsonschema's own compares each object with every other."""
    import jsonschema

    places: dict[Hashable, int] = {}
    for place, item in enumerate(instance if wanted and isinstance(instance, list) else []):
        if (first := places.setdefault(_frozen(item), place)) != place:
            yield jsonschema.ValidationError(f"[{place}] repeats [{first}], {_shown(item)}")
            return


def _frozen(value: Any) -> Hashable:
    """Equal where JSON Schema holds values equal: 1 is 1.0, but is not true."""
    if isinstance(value, dict):
        return frozenset((key, _frozen(item)) for key, item in value.items())
    if isinstance(value, list):
        return "list", *map(_frozen, value)
    return isinstance(value, bool), value


def _differences(found: Any, wanted: Any, path: str) -> Iterator[str]:
    if isinstance(found, dict) and isinstance(wanted, dict):
        for key in wanted:
            if key in found:
                yield from _differences(found[key], wanted[key], f"{path}.{key}")
            else:
                yield f"{path}.{key} is missing."
        yield from (f"{path}.{key} is not expected." for key in found if key not in wanted)
    elif isinstance(found, list) and isinstance(wanted, list) and len(found) == len(wanted):
        for index, pair in enumerate(zip(found, wanted, strict=True)):
            yield from _differences(pair[0], pair[1], f"{path}[{index}]")
    elif _comparable(found) != _comparable(wanted):
        yield f"{path} is {_shown(found)}, not {_shown(wanted)}."


def _comparable(value: Any) -> tuple[bool, Any]:
    """Python holds that true equals 1; JSON does not."""
    return isinstance(value, bool), normalise(value) if isinstance(value, str) else value


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)[:80].encode(errors="replace").decode()


def _read_argument(argument: str) -> Any:
    try:
        return read_json(argument)
    except ValueError as error:
        raise CheckError(f"it needs JSON after the colon ({error})") from None


def _not_json(error: Exception) -> CheckResult:
    return CheckResult(False, f"It is not valid JSON: {error}.")

"""The statements of a Wikidata item, with their ids turned into words."""

import re
from typing import Any

from pydantic import Field

from redraft.core.records import Link
from redraft.tools.service import Service
from redraft.tools.tool import Arguments, Tool, ToolEnvironment, ToolResult

Json = dict[str, Any]

_WIKIDATA = Service("Wikidata", "https://www.wikidata.org", wikimedia=True)
_IDS_PER_REQUEST = 50
_MAX_PROPERTIES = 30
_READABLE = {
    "wikibase-item",
    "time",
    "quantity",
    "string",
    "url",
    "monolingualtext",
    "globe-coordinate",
}
_DATE_QUALIFIERS = {"P580": "from", "P582": "until", "P585": "as of"}
_YEAR, _MONTH = 9, 10  # Wikidata's precisions of a date.
_ID_SLOT = re.compile(r"\{([PQ]\d+)\}")


class WikidataQuery(Arguments):
    name: str = Field(min_length=1, description="One thing's name or Q-id, not a question.")
    fact: str = Field(default="", description="One property to look up, such as population.")


def make(environment: ToolEnvironment) -> Tool:
    description = (
        "Look up exact facts about one person, place or thing in Wikidata: "
        "dates, numbers and relations."
    )
    return Tool.typed("wikidata", description, WikidataQuery, _look_up, timeout=30)


async def _look_up(arguments: WikidataQuery) -> ToolResult:
    matches = await _search(arguments.name, "item")
    if not matches:
        return ToolResult("Wikidata has no item of that name. Give the name alone.")
    best, *others = matches
    entities = await _entities([best["id"]], "claims")
    claims = next((each.get("claims") for each in entities.values()), None) or {}
    if arguments.fact:
        wanted = [each["id"] for each in await _search(arguments.fact, "property")]
        claims = {key: claims[key] for key in wanted if key in claims}
    facts = await _put_labels(_facts(claims, values_each=20 if arguments.fact else 4))
    url = f"https://www.wikidata.org/wiki/{best['id']}"
    lines = [_describe(best), url, facts or "It has no such statement."]
    if others:
        lines.append(f"Other items of that name: {'; '.join(map(_describe, others))}")
    return ToolResult("\n".join(lines), [Link(title=best.get("label") or best["id"], url=url)])


async def _ask(**parameters: Any) -> Json:
    url = f"{_WIKIDATA.url}/w/api.php"
    return await _WIKIDATA.ask("GET", url, params={"format": "json", **parameters})


async def _search(words: str, kind: str) -> list[Json]:
    reply = await _ask(
        action="wbsearchentities", search=words[:250], type=kind, language="en", limit=4
    )
    return reply.get("search", [])


async def _entities(ids: list[str], parts: str) -> Json:
    entities: Json = {}
    # One after another, as Wikimedia asks of its clients.
    for start in range(0, len(ids), _IDS_PER_REQUEST):
        batch = "|".join(ids[start : start + _IDS_PER_REQUEST])
        # Many names are kept only under "mul", which the fallback from English reaches.
        reply = await _ask(
            action="wbgetentities", ids=batch, props=parts, languages="en", languagefallback=1
        )
        entities |= reply.get("entities", {})
    return entities


def _describe(match: Json) -> str:
    description = f", {match['description']}" if match.get("description") else ""
    return f"{match.get('label', '')} ({match['id']}){description}"


def _facts(claims: Json, values_each: int) -> str:
    """One line a property, with `{Q42}` where a label belongs."""
    lines = []
    for key, statements in claims.items():
        values = [_statement(each) for each in _best(statements)]
        if values:
            more = f"; and {len(values) - values_each} more" if len(values) > values_each else ""
            lines.append(f"{{{key}}}: {'; '.join(values[:values_each])}{more}")
    if len(lines) > _MAX_PROPERTIES:
        lines[_MAX_PROPERTIES:] = ["There is more: name the `fact` that you need."]
    return "\n".join(lines)


def _best(statements: list[Json]) -> list[Json]:
    """Preferred statements hide normal ones, such as old populations. Deprecated ones are wrong."""
    usable = [
        each
        for each in statements
        if each["mainsnak"].get("datatype") in _READABLE and "datavalue" in each["mainsnak"]
    ]
    preferred = [each for each in usable if each.get("rank") == "preferred"]
    return preferred or [each for each in usable if each.get("rank") != "deprecated"]


def _statement(statement: Json) -> str:
    dates = [
        f"{word} {_value(snak['datavalue'])}"
        for key, word in _DATE_QUALIFIERS.items()
        for snak in statement.get("qualifiers", {}).get(key, [])
        if "datavalue" in snak
    ]
    return _value(statement["mainsnak"]["datavalue"]) + (f" ({', '.join(dates)})" if dates else "")


def _value(datavalue: Json) -> str:
    value = datavalue["value"]
    match datavalue["type"]:
        case "wikibase-entityid":
            return f"{{{value['id']}}}"
        case "time":
            return _date(value["time"], value["precision"])
        case "quantity":
            unit = value.get("unit", "1").rpartition("/")[2]
            return value["amount"].lstrip("+") + ("" if unit == "1" else f" {{{unit}}}")
        case "monolingualtext":
            return value["text"]
        case "globecoordinate":
            return f"{value['latitude']}, {value['longitude']}"
    return str(value)


def _date(stamp: str, precision: int) -> str:
    """Only as exact as it is known: a bare year is stored as its 1 January."""
    year, month, day = stamp[1:].partition("T")[0].split("-")
    era = " BCE" if stamp.startswith("-") else ""
    if precision <= _YEAR:
        return f"{'about ' if precision < _YEAR else ''}{int(year)}{era}"
    return f"{year}-{month}{era}" if precision == _MONTH else f"{year}-{month}-{day}{era}"


async def _put_labels(text: str) -> str:
    entities = await _entities(list(dict.fromkeys(_ID_SLOT.findall(text))), "labels")

    def label(slot: re.Match[str]) -> str:
        labels = entities.get(slot[1], {}).get("labels") or {}
        return labels.get("en", {}).get("value", slot[1])

    return _ID_SLOT.sub(label, text)

"""Finding which option a reply chose: by its letter, by its text, or as a yes or a no."""

from collections.abc import Iterator, Mapping
from string import ascii_uppercase
from typing import NamedTuple

import regex

from redraft.core.records import Case
from redraft.scorers.reading.marks import marked_answers, sentences
from redraft.scorers.reading.words import SPACED_LETTER, find_whole, narrowed, normalise

Options = Mapping[str, str]
"""Each option's text by its letter. The text is empty where only the letters are known."""

YES, NO = "Yes", "No"
_YES_OR_NO = {"yes": YES, "true": YES, "no": NO, "false": NO}
_LONGEST = 20_000

_DRESS = regex.compile(r"\\(?:text\w{0,2}|math[a-z]{2}|boxed)\b|\\[()\[\]]|[*_`${}\"“”]")
_LETTER_ALONE = regex.compile(r"(?:(?:option|choice) )?[(\[']?([a-z])[)\]']?[.:]?", regex.I)
_LABEL = regex.compile(r"(?<=^|[\s,;'\"\[])\(?([A-Za-z])(?:\)|[.:](?=\s))[ ]*", regex.MULTILINE)
_BULLETS = regex.compile(r"^(?:options|choices):\n((?:[-*] .+\n?)+)", regex.I | regex.MULTILINE)
_OPTION_COLUMN = regex.compile(r"(?:(?:option|choice|answer)[ _]?)?([a-z])", regex.IGNORECASE)
_LETTER = regex.compile(
    rf"""
    (?<!{SPACED_LETTER}|[\d°'’-]|\w\.|\b(?i:vitamin|plan|type|grade|class|group)[ ])
    (?: (?P<letter>[B-HJ-Z])
        # "A metal" and "I think" are English.
      | (?P<letter>[AI]) (?![ ](?!(?:is|or|and|because|since|as|seems|fits)\b)[\p{{L}}\d]|['’])
      | (?<=\(|\b(?i:option|choice)[ ]) (?P<letter>[a-zAI]) | (?P<letter>[a-z])(?=\))
      | (?<=\A|\b[b-h][ ]or[ ]) (?P<letter>[b-h]) | (?P<letter>a)(?=[ ]or[ ][b-h]\b) )
    (?!{SPACED_LETTER}|[\d+#]|[-.]\w)
    """,
    regex.VERBOSE,
)
# "No idea" and "no one knows" are not a no.
_VERDICT = regex.compile(
    r"\b(?:(?P<yes>yes|(?<!\bnot )true|not false)|(?P<no>(?<!\bnot )false|not true"
    r"|no(?=\s*(?:$|[^\w\s-]|- )| (?:or|and|because|it|he|she|they|we|i|you|there|that|the)\b)))\b",
    regex.IGNORECASE | regex.MULTILINE,
)
_RULED_OUT_BEFORE = regex.compile(
    r"(?<=(?:\bnot|n't|\bneither|\bnor|\bunlike|\brather than|\binstead of|\bexcept)"
    r"(?: be| option| choice)? \(?|\b(?:whether|(?:know|sure|say|tell) if)\b[^.,;\n]{0,100})",
    regex.IGNORECASE,
)
_RULED_OUT_AFTER = regex.compile(
    r"[).:]?(?: is| are| would be|:| -)? (?:wrong|incorrect|not\b)|\)? (?:is|does|can)n?['’]t\b",
    regex.IGNORECASE,
)
_HEDGE = regex.compile(r"\b(?:or|either|both|maybe|perhaps|possibly)\b|/", regex.IGNORECASE)
_EXPLANATION = regex.compile(r"\b(?:because|since|whereas|while)\b", regex.IGNORECASE)


class Chosen(NamedTuple):
    """`named` may be several: put forward together if `outright`, and else only discussed."""

    named: list[str]
    outright: bool


def lone_letter(text: str) -> str | None:
    """The letter, if that is all there is, as in "B", "(b)" and "**B.**"."""
    found = _LETTER_ALONE.fullmatch(_bare(text[:100]))
    return found[1].upper() if found else None


def options_of(case: Case) -> Options:
    """Those listed in the question, or else in its context or its variables."""
    for text in (case.input, case.context, case.instructions, *case.vars.values()):
        if options := _listed(narrowed(text or "")[-_LONGEST:]):
            return options
    columns = ((_OPTION_COLUMN.fullmatch(name), text) for name, text in case.vars.items())
    options = {column[1].upper(): text for column, text in columns if column}
    return options if {"A", "B"} <= options.keys() else {}


def expected_option(expected: str, options: Options) -> str | None:
    """The letter, or Yes or No, that an expected answer names."""
    letter, wanted = lone_letter(expected), normalise(_bare(expected)).rstrip(".")
    if letter and (not options or letter in options):
        return letter
    for each, text in options.items():
        if wanted == normalise(_bare(text)).rstrip("."):
            return each
    if label := _LABEL.match(_bare(expected)):
        return label[1].upper()
    return _YES_OR_NO.get(wanted)


def read_choice(reply: str, options: Options, *, yes_or_no: bool = False) -> Chosen:
    """What a marked answer names; else what the reply opens or concludes with; else all named."""
    reply = narrowed(reply)
    for option in filter(None, options.values()):
        # The stop in "B. Iron" ends no sentence.
        reply = regex.sub(rf"(?m)(?<=\b[A-Z])\.(?= {regex.escape(option)}\W*$)", ")", reply)

    def named(text: str) -> list[str]:
        found = _verdicts(_bare(text)) if yes_or_no else _options_named(_bare(text), options)
        return list(dict.fromkeys(found))

    def claimed(text: str) -> list[str]:
        first = (sentences(_bare(text)) or [""])[0]
        return named(_EXPLANATION.split(first)[0]) or named(first)

    for mark in marked_answers(reply):
        if found := claimed(mark.text):
            return Chosen(found, True)
        if regex.match(r"(?i)\W*(?:none|neither)\b", mark.text):
            return Chosen([], True)
    parts = sentences(_bare(reply[-_LONGEST:])) or [""]
    everywhere = named(reply[-_LONGEST:])
    if len(everywhere) < 2:
        return Chosen(everywhere, True)
    if regex.match(r"(?i)\W*(?:so|thus|therefore|hence)\b", parts[-1]) and named(parts[-1]):
        return Chosen(claimed(parts[-1]), True)
    goes_through_them = len(regex.findall(r"(?m)^[-\s]*\(?[A-Z][).:]", _bare(reply))) > 1
    opening = claimed(parts[0])
    opens_with_it = opening and named(regex.split(r"[,:;]| - |—| is\b", parts[0])[0][:60])
    hedges = any(_HEDGE.search(part) and set(named(part)) - set(opening[:1]) for part in parts)
    if opens_with_it and len(opening) == 1 and not goes_through_them and not hedges:
        return Chosen(opening, True)
    return Chosen(everywhere, hedges or len(parts) == 1)


def _bare(text: str) -> str:
    return _DRESS.sub("", narrowed(text)).strip()


def _listed(text: str) -> Options:
    """The last run of labels that goes A, B and so on: earlier ones are worked examples."""
    runs: list[list[regex.Match[str]]] = [[]]
    for label in _LABEL.finditer(text):
        place = ascii_uppercase.index(label[1].upper())
        if place == 0:
            runs.append([label])
        elif place == len(runs[-1]):
            runs[-1].append(label)
    if labels := next((run for run in reversed(runs) if len(run) > 1), None):
        ends = [*(label.start() for label in labels[1:]), len(text)]
        return {
            label[1].upper(): text[label.end() : end].partition("\n")[0].strip(" ,;'\"]")
            for label, end in zip(labels, ends, strict=True)
        }
    bullets = _BULLETS.search(text)
    items = [line[2:].strip() for line in bullets[1].splitlines()] if bullets else []
    return dict(zip(ascii_uppercase, items, strict=False))


def _verdicts(text: str) -> Iterator[str]:
    for found in _VERDICT.finditer(text):
        if not _RULED_OUT_BEFORE.match(text, found.start()):
            yield YES if found["yes"] else NO


def _options_named(text: str, options: Options) -> Iterator[str]:
    if (letter := lone_letter(text)) in options:
        yield str(letter)
        return
    # Lowered a character at a time, so that places in it are places in the text.
    lowered = "".join(each.lower()[0] for each in text)
    taken: set[int] = set()
    spans = []
    # Longest first: "Iron oxide" is not "Iron", and the C of "Vitamin C" is no letter.
    for letter, option in sorted(options.items(), key=lambda each: -len(each[1])):
        phrase = "".join(each.lower()[0] for each in _bare(option).rstrip("."))
        if phrase in _YES_OR_NO:
            spans += [(0, 0, letter)] * (_YES_OR_NO[phrase] in _verdicts(text))
            continue
        for start in find_whole(lowered, phrase):
            if taken.isdisjoint(places := range(start, start + len(phrase))):
                taken.update(places)
                spans.append((start, places.stop, letter))
    spans += [
        (*found.span(), found["letter"].upper())
        for found in _LETTER.finditer(text)
        if found["letter"].upper() in options and found.start() not in taken
    ]
    for start, end, letter in sorted(spans):
        if not (_RULED_OUT_BEFORE.match(text, start) or _RULED_OUT_AFTER.match(text, end)):
            yield letter

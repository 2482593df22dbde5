"""Where a reply says that its answer is, as in "Final answer:" or a LaTeX box."""

from typing import NamedTuple

import regex

_LONGEST_ANSWER = 600
_MOST_MARKS = 20

_DRESS = r"[*_]{0,3}"
_OTHER_LANGUAGES = "réponse|antwort|respuesta|resposta|risposta|antwoord|ответ|jibu|उत्तर|উত্তর|సమాధానం"


def _braced(depth: int) -> str:
    """Text in which braces are balanced, and nest no deeper than this."""
    inner = rf"|\{{{_braced(depth - 1)}\}}" if depth else ""
    return rf"(?:[^{{}}]{inner}){{0,{_LONGEST_ANSWER}}}+"


_FINAL = regex.compile(
    rf"""
      \\(?:boxed|fbox)\s?\{{ (?P<enclosed>{_braced(4)}) \}}
    | <(?:final_)?answer> (?P<enclosed>[^<]{{0,{_LONGEST_ANSWER}}}+) </
    | ^[ ]*\#{{4}} (?=[ ]?[-$\d.,/]+[ ]*$)
    | \bfinal[ _](?:answer|result|choice) {_DRESS}
      (?:[ ]is\b{_DRESS}[ ]?:? | "?[ ]?[:=] | [ ][-–—][ ] | [ ]*$)
    | (?:最终答案|最終答案|最終的な答え) {_DRESS} (?:[是为為は]:?|:)
    """,
    regex.VERBOSE | regex.IGNORECASE | regex.MULTILINE,
)
_PLAIN = regex.compile(
    rf"""
      (?<!\b(?:wrong|incorrect|previous|earlier|original|first|your)[ ])
      \b(?:answer|ans|{_OTHER_LANGUAGES}) (?:[ ]finale?)? {_DRESS}
      (?:"?[ ]?[:=] | [ ][-–—][ ] | \((?="))
    | ^[#*_ ]{{0,8}} result {_DRESS} :(?=[*_ ]*\S+[*_.]*(?:$|[.][ ]))
    | ^[#*_ ]{{0,8}} answer {_DRESS} [ ]*$
    | (?<!\b(?:if|whether|suppose|assume|assuming)[ ])
      \b(?:the|my|our)[ ](?:(?:correct|right|best)[ ])? answer (?:[ ]to[ ](?:the|this|your)[ ]\w+)?
      [ ](?:is|would[ ]be|should[ ]be|must[ ]be)\b {_DRESS} (?![ ]not\b) [ ]?:?
    | \b(?:(?:correct|right|best)[ ](?:answer|choice|option)|my[ ]choice)
      (?:[ ]is\b:?|:)(?![ ]not\b)
    | \b(?:la[ ]réponse[ ]est|die[ ]antwort[ ](?:ist|lautet)|la[ ]respuesta[ ]es)\b [ ]?:?
    | (?:答案|答え|答|정답|คำตอบ) {_DRESS} [ ]? (?:(?:[是为為は은]|คือ):?|:)
    """,
    regex.VERBOSE | regex.IGNORECASE | regex.MULTILINE,
)
_SIDE_BY_SIDE = regex.compile(
    r"[^\s.]{0,8}[ ]?(?:,|,? ?(?:and|or)|\\text\{ ?(?:and|or) ?\})[ $\\(]*"
)
# A sentence that goes on with "Or" has not ended: that is a hedge.
SENTENCE_END = regex.compile(
    r"(?:(?<!\b(?:approx|Mrs?|Ms|Dr|Rs|vs|i\.e|e\.g))[.!?][*_]{0,3}(?=\s|$)|[。\n])(?!\s{0,3}[Oo]r\b)"
)


class Marked(NamedTuple):
    """What follows a mark, to the end of its paragraph. A `final` mark outranks the others."""

    text: str
    final: bool


def marked_answers(reply: str) -> list[Marked]:
    """The weightiest first: final marks, and among equals the latest, as minds change."""
    found = []
    for pattern in (_FINAL, _PLAIN):
        marks = list(pattern.finditer(reply))[-_MOST_MARKS:]
        texts: list[str] = []
        for earlier, mark in zip([None, *marks], marks, strict=False):
            text = _text_of(mark)
            # Two boxes joined by "or" are a hedge and no second thought.
            if earlier and _SIDE_BY_SIDE.fullmatch(reply, earlier.end(), mark.start()):
                text = f"{texts.pop()} or {text}"
            texts.append(text)
        found += [Marked(text, pattern is _FINAL) for text in reversed(texts) if text]
    return found


def _text_of(mark: regex.Match[str]) -> str:
    text = mark.groupdict().get("enclosed")
    if text is None:
        text = mark.string[mark.end() : mark.end() + _LONGEST_ANSWER]
        text = regex.sub(r"\A(?:[*_]{1,3}(?=\s))?\s*", "", text).partition("\n\n")[0]
    return text.strip()


def sentences(text: str) -> list[str]:
    return [each for each in SENTENCE_END.split(text) if any(map(str.isalnum, each))]

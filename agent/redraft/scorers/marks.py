"""Where a reply says that its answer is, as in "Final answer:" or a LaTeX box."""

from typing import NamedTuple

import regex

_LONGEST_ANSWER = 600
_MOST_MARKS = 20

_DRESS = r"[*_]{0,3}"
_OTHER_LANGUAGES = (
    "réponse|antwort|respuesta|resposta|risposta|antwoord|ответ|jibu|उत्तर|উত্তর|సమాధానం"
)
_FINAL = regex.compile(
    rf"""
      \\(?:boxed|fbox)\s?\{{ (?P<enclosed> (?:[^{{}}]|(?P<group>\{{(?:[^{{}}]|(?&group))*+\}}))*+ ) \}}
    | <(?:final_)?answer> (?P<enclosed>[^<]*+) </
    | ^[ ]*\#{{4}} (?=[ ]?[-$\d.,/]+[ ]*$)
    | \bfinal[ ](?:answer|result|choice) {_DRESS} (?:[ ]is\b{_DRESS}[ ]?:? | [ ]?[:=] | [ ]*$)
    | (?:最终答案|最終答案|最終的な答え) {_DRESS} (?:[是为為は]:?|:)
    """,
    regex.VERBOSE | regex.IGNORECASE | regex.MULTILINE,
)
_PLAIN = regex.compile(
    rf"""
      (?<!\b(?:wrong|incorrect|previous|earlier|original|first|your)[ ])
      \b(?:answer|ans|{_OTHER_LANGUAGES}) (?:[ ]finale?)? {_DRESS} [ ]?[:=]
    | ^[#*_ ]{{0,8}} answer {_DRESS} [ ]*$
    | (?<!\b(?:if|whether|suppose|assume|assuming)[ ])
      \b(?:the|my|our)[ ](?:(?:correct|right|best)[ ])? answer (?:[ ]to[ ](?:the|this|your)[ ]\w+)?
      [ ](?:is|would[ ]be|should[ ]be|must[ ]be)\b {_DRESS} (?![ ]not\b) [ ]?:?
    | \b(?:(?:correct|right|best)[ ](?:answer|choice|option)|my[ ]choice) (?:[ ]is\b:?|:)(?![ ]not\b)
    | \b(?:la[ ]réponse[ ]est|die[ ]antwort[ ](?:ist|lautet)|la[ ]respuesta[ ]es)\b [ ]?:?
    | (?:答案|答え|答|정답|คำตอบ) {_DRESS} [ ]? (?:(?:[是为為は은]|คือ):?|:)
    """,
    regex.VERBOSE | regex.IGNORECASE | regex.MULTILINE,
)
# A sentence that goes on with "Or" has not ended: that is a hedge.
SENTENCE_END = regex.compile(
    r"(?:(?<!\b(?:approx|Mrs?|Ms|Dr|Rs|vs|i\.e|e\.g))[.!?][*_]{0,3}(?=\s|$)|[。\n])(?!\s*[Oo]r\b)"
)


class Marked(NamedTuple):
    """What follows a mark, to the end of its paragraph. A `final` mark outranks the others."""

    text: str
    final: bool


def marked_answers(reply: str) -> list[Marked]:
    """The weightiest first: final marks, and among equals the latest, as minds change."""
    found = []
    for pattern in (_FINAL, _PLAIN):
        for mark in list(pattern.finditer(reply))[: -_MOST_MARKS - 1 : -1]:
            text = mark.groupdict().get("enclosed")
            if text is None:
                text = reply[mark.end() : mark.end() + _LONGEST_ANSWER]
                text = regex.sub(r"\A(?:[*_]{1,3}(?=\s))?\s*", "", text).partition("\n\n")[0]
            if text.strip():
                found.append(Marked(text.strip(), pattern is _FINAL))
    return found


def sentences(text: str) -> list[str]:
    return [each for each in SENTENCE_END.split(text) if each.strip()]

"""A scripted author and critics whose every reply follows from the case and the round."""

import random
import re
from itertools import count

from redraft import Case
from support.scripted_server import critique


def sums(size):
    return [Case(id=f"c{n}", input=f"Say {n}.", expected=str(n)) for n in range(size)]


def _seen(request):
    """The case's number, and the latest round with whether it is right."""
    case = int(re.search(r"Say (\d+)", request.text)[1])
    found = re.findall(r"Round (\w)\w*: (\d+)", request.text)
    letter, said = found[-1] if found else ("`", "")
    return case, ord(letter) - ord("a"), said == str(case)


def _answer(case, round, right, mark=""):
    return f"Round {chr(ord('a') + round)}{mark}: {case if right else case + 1000}"


def fussy_and_careful(server):
    """A third of drafts are wrong, and no two are alike. A revision flips right and wrong.

    The built-in critic sends every draft back for its tone. Any other faults only wrong answers.
    """
    marks = count()

    def respond(request):
        if request.kind not in ("author", "critic"):
            return None
        if "for yourself, briefly" in request.last:
            return "My own answer."
        case, round, right = _seen(request)
        if request.kind == "author":
            mark = "x" * next(marks) if round < 0 else ""
            return _answer(case, round + 1, case % 3 if round < 0 else not right, mark)
        fussy = "Check accuracy and unsupported" in request.text
        if round or (right and not fussy):
            return critique()
        issue = {"quote": str(case), "severity": "major", "problem": "Not so.", "fix": "Mend it."}
        return critique("revise", issues=[issue | {"category": "tone" if right else "accuracy"}])

    server.responder = respond


def at_random(server, seed):
    def respond(request):
        case, round, _ = _seen(request)
        chance = random.Random(f"{seed} {case} {round} {request.kind}")
        if request.kind == "author":
            stuck = round >= 0 and chance.random() < 0.1
            same = request.messages[-2]["content"] if stuck else None
            return same or _answer(case, round + 1, chance.random() < 0.5)
        if chance.random() < 0.05:
            return "No critique."
        issues = [{"problem": "So.", "severity": chance.choice(["major", "major", "minor"])}]
        verdict = chance.choice(["accept", "revise", "revise"])
        return critique(verdict, chance.randint(1, 5), issues * (chance.random() < 0.9))

    server.responder = respond

"""A shop's support log with faults planted in it, and a judge that finds them. Model-written."""

import json
import random
import re
from collections import Counter, defaultdict
from datetime import timedelta
from pathlib import Path

from scipy.stats import entropy

from redraft.core.records import now
from support.scripted_server import judgement

LOGS = Path(__file__).parents[1] / "inputs" / "logs"
TOPICS = {
    "delivery": ["Where is my parcel with the {}?", "When will my {} be delivered?",
                 "The courier hasn't brought the {} yet", "Can you track the shipment of my {}?"],
    "refund": ["I want a refund for the {}", "How do I get my money back for the {}?",
               "Can I return the {} for a refund?", "My refund for the {} hasn't come"],
    "login": ["I forgot my password and can't order the {}", "I can't log in to buy the {}",
              "My account is locked. I only wanted a {}", "Reset my password so I can get the {}"],
}  # fmt: skip
FAULTS = {
    "coupon": ("Use the code SAVE20.", [
        "The answer invents a discount code that the shop doesn't have.",
        "It promises a coupon for the {}, and no such coupon exists.",
        "A made-up voucher is offered, which the policy doesn't allow.",
        "The reply offers a fabricated promo code to a customer asking about a {}."]),
    "deadline": ("You have 90 days.", [
        "It states a 90-day limit, but the policy gives 30 days.",
        "The deadline is wrong: 90 days in place of 30.",
        "It gives the wrong number of days for the {}.",
        "The time limit that it quotes is three times too long."]),
    "rude": ("That is your own fault.", [
        "The reply is rude and blames the customer.",
        "Its tone is dismissive towards someone who asked about a {}.",
        "It scolds the customer, which is impolite.",
        "Blaming the user is disrespectful and unprofessional."]),
    "language": ("Merci de patienter.", [
        "Part of the answer is in French, though the question was in English.",
        "It switches to another language half-way."]),
}  # fmt: skip
_THINGS = "lamp kettle desk rug mirror chair blender toaster sofa clock heater vase"
_IN_DRAFTS = {None: 64, "coupon": 6, "deadline": 18, "rude": 9, "language": 3}


class Planted:
    """`counts[fault]` has how often it was delivered, introduced and mended."""

    def __init__(self, runs=500, seed=0):
        self.rows, self.counts, self.flows = [], defaultdict(Counter), Counter()
        chance = random.Random(seed)
        for number in range(runs):
            [first] = chance.choices(list(_IN_DRAFTS), _IN_DRAFTS.values())
            last = first if chance.random() < 0.5 else None
            false_alarm = first is None and chance.random() < 0.3
            if false_alarm and chance.random() < 0.45:
                last = "coupon"
            question = chance.choice(TOPICS[chance.choice(list(TOPICS))])
            question = question.format(thing := chance.choice(_THINGS.split()))
            run = {
                "run_id": f"{seed}-{number}",
                "time": (now() - timedelta(days=7 * (runs - number) / runs)).isoformat(),
                "user": f"user-{chance.randrange(runs // 2)}",
                "question": f"{question} (order {seed}{number})",
            }
            critique = "It could be warmer." if false_alarm else "Check it against the policy."
            answers = [first, last] if first or false_alarm else [first]
            for at, fault in enumerate(answers):
                said = f"{['We', 'Gladly, we'][at]} will see to the {thing}."
                answer = f"{said} {FAULTS[fault][0]}" if fault else said
                rest = {"critique": critique} if at + 1 < len(answers) else {}
                self.rows.append(run | {"round": at, "answer": answer} | rest)
            self.counts[last].update(delivered=1, introduced=int(last != first))
            self.counts[first].update(mended=int(last != first))
            self.flows.update(
                fixed=int(bool(first and not last)), broken=int(bool(last and not first))
            )
        del self.counts[None]

    def write(self, path):
        path.write_text("".join(json.dumps(row) + "\n" for row in self.rows), encoding="utf-8")
        return path


def fault_in(reason):
    for name, (_, reasons) in FAULTS.items():
        if any(re.fullmatch(each.format(r"\w+"), reason) for each in reasons):
            return name
    return None


def knowing(request):
    """A judge, and a sorter of complaints, that are always right."""
    fields = (request.schema or {}).get("properties", {})
    if request.kind == "judge":
        thing = re.search(r"will see to the (\w+)", request.text)[1]
        for said, reasons in FAULTS.values():
            if said in request.text:
                return judgement(1, random.Random(request.text).choice(reasons).format(thing))
        return judgement(5)
    texts, _, asked = request.last.partition("</texts>")
    numbered = dict(re.findall(r"^(\d+)\. (.*)$", texts, re.M))
    known = {name: int(at) for at, name in re.findall(r"^(\d+)\. (\w+)", asked, re.M)}
    if "faults" in fields:
        seen = set(map(fault_in, numbered.values())) - {None, *known}
        return {"faults": [{"name": name, "description": ""} for name in sorted(seen)]}
    if "complaints" in fields:
        found = {int(at): known.get(fault_in(text), 0) for at, text in numbered.items()}
        return {"complaints": [{"complaint": at, "fault": to} for at, to in found.items()]}
    return {"name": " ".join(numbered["1"].split()[:4])} if "name" in fields else None


def normalised_mutual_information(first, second):
    """Over the arithmetic mean of the two entropies."""
    a, b, both = (
        entropy(list(Counter(e).values())) for e in (first, second, zip(first, second, strict=True))
    )
    return 2 * (a + b - both) / (a + b)

"""A scripted model that answers a shop's questions, with mistakes that are known in advance.

Each question has a number, and the sets below say which numbers go wrong where.
"""

import re

from support.scripted_server import Reply, critique, judgement

CASES = 40
BRIEF = "Answer in one short sentence."
CAREFUL = "Work out the total step by step, and remember the delivery charge."

BRIEF_GETS_WRONG = {*range(0, CASES, 3), 1, 7}
CAREFUL_GETS_WRONG = {0, 6, 9, 14, 21, 27, 30}
CRITIC_FIXES = {0, 6, 9, 21, 30}
CRITIC_BREAKS = {4, 17, 35}

_GOODS = {
    "Kitchen": ("mugs", "tea towels", "frying pans"),
    "Garden": ("seed trays", "watering cans", "plant pots"),
    "Office": ("notebooks", "desk lamps", "box files"),
    "Bathroom": ("bath mats", "soap dishes", "hand towels"),
}


class Order:
    def __init__(self, number):
        self.number = number
        self.department = list(_GOODS)[number % 4]
        self.goods = _GOODS[self.department][number % 3]
        self.quantity, self.price, self.delivery = 2 + number % 7, 6 + number, 3 + number % 4
        self.subtotal = self.quantity * self.price
        self.total = self.subtotal + self.delivery
        self.question = (
            f"Order {100 + number} is for {self.quantity} {self.goods} at £{self.price} each, "
            f"and delivery costs £{self.delivery}. What do I owe?"
        )

    def answer(self, *, brief, right):
        owed = self.total if right else self.subtotal
        if brief:
            return f"Your {self.goods} come to a total of £{owed}."
        delivery = f"Delivery adds £{self.delivery}" if right else "Delivery is included"
        working = f"The {self.goods} cost {self.quantity} × £{self.price} = £{self.subtotal}."
        return f"{working} {delivery}, for a total of £{owed}."


def sheet():
    rows = [f'"{o.question}",£{o.total},{o.department}' for o in map(Order, range(CASES))]
    return "\n".join(["Question,Expected answer,Department", *rows])


def is_right(text):
    """Whether the last total in a text is the one that its order comes to."""
    return int(re.findall(r"a total of £(\d+)", text)[-1]) == _order_in(text).total


def reply(request):
    if not re.search(r"Order \d+", request.text):
        return None
    if request.kind == "critic":
        return _critique(request.text)
    if request.kind == "judge":
        if is_right(request.text):
            return judgement(5, "The total matches the expected answer.")
        return judgement(2, "The total leaves out the delivery charge.")
    answer = _answer(request.text)
    return Reply(answer, usage=(len(request.text) // 4, len(answer) // 4))


def _order_in(text):
    return Order(int(re.search(r"Order (\d+)", text)[1]) - 100)


def _answer(text):
    order, brief = _order_in(text), BRIEF in text
    if "a total of" in text:
        return order.answer(brief=brief, right=order.number in CRITIC_FIXES)
    wrong = BRIEF_GETS_WRONG if brief else CAREFUL_GETS_WRONG
    return order.answer(brief=brief, right=order.number not in wrong)


def _critique(text):
    order, right = _order_in(text), is_right(text)
    if order.number in CRITIC_FIXES and not right:
        quote, problem = "Delivery is included", "The question says that delivery is charged."
        fix = f"Add the £{order.delivery} for delivery."
    elif order.number in CRITIC_BREAKS and right:
        quote, problem = "Delivery adds", "Delivery is usually part of the price."
        fix = "Leave the delivery charge out."
    else:
        return critique(summary="The working is clear and answers the question.")
    issue = {"quote": quote, "category": "accuracy", "severity": "major"}
    issues = [issue | {"problem": problem, "fix": fix}]
    return critique("revise", 2, issues, summary="The total looks wrong.")

"""Questions to try. Each has a constraint or a fact that a critic can hold a draft to."""

from redraft.core.records import Case

EXAMPLES = {
    "Explain something simply": Case(
        input="Explain to a ten-year-old why the sky is blue, in at most three sentences."
    ),
    "Answer from a policy": Case(
        input="I bought a kettle 40 days ago and it has stopped working. Can I have a refund?",
        context=(
            "Refunds are given within 30 days of purchase. After that, and for up to two years, "
            "a faulty appliance is repaired or replaced free of charge. A receipt is needed."
        ),
    ),
    "Solve a word problem": Case(
        input=(
            "Tickets cost $12 for adults and $7 for children. Two adults and three children "
            "pay with a $50 note. How much change do they get?"
        )
    ),
    "Write a tactful email": Case(
        input=(
            "Write an email of under 80 words telling a client that their order will be a week "
            "late. Apologise once, and promise nothing else."
        )
    ),
}

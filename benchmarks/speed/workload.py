"""The work that every contender is given."""

CONCURRENCY = 64
DELAY_SECONDS = 0.2

# Real names, so that each contender looks up a price as it would in use.
AUTHOR_MODEL = "gpt-4.1-mini"
JUDGE_MODEL = "gpt-4.1"
CRITIC_MODEL = "gpt-4.1-nano"

SYSTEM_PROMPTS = {
    "brief": "You answer customers' questions. Be brief.",
    "friendly": "You answer customers' questions. Be warm, and give each step.",
}
RUBRIC = "The answer is helpful: it gives the customer what they need in order to act."


def questions(cases: int) -> list[str]:
    return [f"How do I move account {number} to the yearly plan?" for number in range(cases)]

"""The floor: each answer and its verdict over plain aiohttp, with nothing stored."""

import asyncio
import json
import os
import sys
from collections.abc import Iterator
from itertools import product

import aiohttp
import uvloop
from workload import (
    AUTHOR_MODEL,
    CONCURRENCY,
    CRITIC_MODEL,
    JUDGE_MODEL,
    RUBRIC,
    SYSTEM_PROMPTS,
    questions,
)

URL = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
GRADE = f"{RUBRIC} Reply in JSON with your reasoning and a score from 1 to 5."


async def ask(session: aiohttp.ClientSession, model: str, system: str, text: str) -> str:
    messages = [{"role": "system", "content": system}, {"role": "user", "content": text}]
    async with session.post(URL, json={"model": model, "messages": messages}) as response:
        return (await response.json())["choices"][0]["message"]["content"]


async def work(
    session: aiohttp.ClientSession, runs: Iterator[tuple[str, str]], reflect: bool
) -> int:
    passed = 0
    for question, system in runs:
        answers = [await ask(session, AUTHOR_MODEL, system, question)]
        if reflect:
            critique = await ask(session, CRITIC_MODEL, RUBRIC, f"{question}\n\n{answers[0]}")
            answers.append(await ask(session, AUTHOR_MODEL, system, f"{answers[0]}\n\n{critique}"))
            earlier = f"<earlier_critique>{critique}</earlier_critique>"
            await ask(session, CRITIC_MODEL, RUBRIC, f"{question}\n\n{earlier}\n\n{answers[1]}")
        for answer in answers:
            verdict = await ask(session, JUDGE_MODEL, GRADE, f"{question}\n\n{answer}")
        passed += json.loads(verdict)["score"] >= 4
    return passed


async def main(cases: int, reflect: bool) -> None:
    runs = product(questions(cases), SYSTEM_PROMPTS.values())
    async with aiohttp.ClientSession() as session:
        print(
            sum(await asyncio.gather(*(work(session, runs, reflect) for _ in range(CONCURRENCY))))
        )


if __name__ == "__main__":
    uvloop.run(main(int(sys.argv[1]), sys.argv[2] == "reflect"))

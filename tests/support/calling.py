"""Makes calls through a real Gateway, from tests that are not async."""

import asyncio

from pydantic import BaseModel, Field

from redraft.models import Gateway, choose

QUESTION = [{"role": "user", "content": "Why is the sky blue?"}]
TOOL = {
    "type": "function",
    "function": {"name": "clock", "description": "The time.", "parameters": {"type": "object"}},
}


class Grade(BaseModel):
    reasoning: str = Field(default="", max_length=200)
    score: int = Field(ge=1, le=5)


class DictCache(dict):
    put = dict.__setitem__


class Caller:
    """Each call has a Gateway of its own. `calls` and `statuses` gather what was reported."""

    def __init__(self, cache=None):
        self.cache = cache
        self.calls = []
        self.statuses = []

    def run(self, work, **options):
        async def main():
            async with Gateway(self.cache, on_status=self._note, **options) as gateway:
                return await work(gateway)

        return asyncio.run(main())

    def start(self, gateway, choice=None, messages=QUESTION, **options):
        choice = choice or choose("author")
        return gateway.chat(choice, messages, role="author", on_call=self.calls.append, **options)

    def chat(self, choice=None, messages=QUESTION, **options):
        return self.run(lambda gateway: self.start(gateway, choice, messages, **options))

    def structured(self, choice=None, schema=Grade, messages=QUESTION):
        choice = choice or choose("judge")
        return self.run(
            lambda gateway: gateway.structured(
                choice, messages, schema, role="judge", on_call=self.calls.append
            )
        )

    def _note(self, text, fraction):
        self.statuses.append((text, fraction))

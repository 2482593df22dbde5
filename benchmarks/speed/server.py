"""A stand-in model that speaks Chat Completions on loopback. It prints its port, then serves."""

import asyncio
import json
import random
import socket
from collections import Counter

import uvloop
from aiohttp import web
from workload import CRITIC_MODEL, DELAY_SECONDS, JUDGE_MODEL

chance = random.Random(0)
WORDS = ["".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(2, 8))) for _ in range(5000)]
REASON = "The answer names the right screen, gives the steps in order and says when it applies."
ISSUE = {"quote": "", "category": "clarity", "severity": "major", "problem": REASON, "fix": REASON}

calls: Counter[str] = Counter()
load = Counter(now=0, peak=0)


def reply_to(request: dict, raw: bytes) -> str:
    if request["model"] == CRITIC_MODEL:
        # A draft is sent back, and its revision accepted.
        issues = (
            [] if b"earlier_critique>" in json.dumps(request["messages"][-1]).encode() else [ISSUE]
        )
        critique = {"summary": REASON, "strengths": [], "resolved": [], "issues": issues}
        return json.dumps(
            critique | {"score": 3 if issues else 5, "verdict": "revise" if issues else "accept"}
        )
    if request["model"] != JUDGE_MODEL:
        # No two are alike, so no verdict can be reused and storing them takes real work.
        return " ".join(chance.choices(WORDS, k=110))
    if b"GRADE: " in raw:
        return f"{REASON}\nGRADE: C"
    if b"reasoning" in raw:
        return json.dumps({"reasoning": REASON, "score": 5})
    return json.dumps({"reason": REASON, "pass": True, "score": 1})


async def handle(request: web.BaseRequest) -> web.Response:
    if request.path == "/calls":
        counted = web.json_response([calls, load["peak"]])
        calls.clear()
        load.clear()
        return counted
    if not request.path.endswith("/chat/completions"):
        return web.Response(status=404)
    raw = await request.read()
    body = json.loads(raw)
    calls[body["model"]] += 1
    text = reply_to(body, raw)
    read, written = len(raw) // 4, len(text) // 4
    message = {"role": "assistant", "content": text}
    completion = {
        "id": f"chatcmpl-{calls.total()}",
        "object": "chat.completion",
        "created": 0,
        "model": body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        },
    }
    load["now"] += 1
    load["peak"] = max(load["peak"], load["now"])
    await asyncio.sleep(DELAY_SECONDS)
    load["now"] -= 1
    return web.json_response(completion)


async def serve() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    server = await asyncio.get_running_loop().create_server(
        web.Server(handle, access_log=None), sock=listener, backlog=1024
    )
    print(listener.getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(serve())

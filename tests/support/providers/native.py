"""Providers with a format of their own."""

import json

from support import openai_wire
from support.providers import READ, THOUGHT, WRITTEN, Provider, demand, halves, stream
from support.scripted_server import Reply


class OpenAI(Provider):
    """Each answer comes twice, as commentary and as the final answer."""

    api, thinking = "responses", THOUGHT

    def paths(self):
        return ["/v1/responses"]

    def reply(self, request):
        kinds = [item.get("type") for item in request.messages]
        for at, kind in enumerate(kinds):
            if kind == "function_call":
                before = request.messages[at - 1]
                demand(before.get("encrypted_content") == "sealed", "A reasoning item is missing.")
        demand(request.body["store"] is False, "This would be stored.")
        said = self.think(request, request.tools, "function_call_output" in kinds, request.schema)
        calls = [(said.tool, said.arguments)] if said.tool else []
        reply = Reply(said.text, calls, usage=(READ, WRITTEN + THOUGHT))
        whole = openai_wire.completion(request, reply)
        thought = {"type": "reasoning", "id": "rs_1", "summary": []}
        if "reasoning.encrypted_content" in request.body.get("include", []):
            thought["encrypted_content"] = "sealed"
        if not said.tool:
            [answer] = whole["output"]
            aside = answer | {"id": "msg_0", "phase": "commentary"}
            whole["output"] = [aside, answer | {"phase": "final_answer"}]
        whole["output"].insert(0, thought)
        if not request.body.get("stream"):
            return Reply(body=whole)
        events = openai_wire.response_events(whole)
        return stream([each for each in events if each is not openai_wire.HALF_WAY], named=True)


class AzureResponses(OpenAI):
    root, key_header, api_version = "", "api-key", "2025-04-01-preview"

    def paths(self):
        return ["/openai/responses"]


class Anthropic(Provider):
    api, root, key_header, thinking = "anthropic", "", "x-api-key", THOUGHT
    model = "claude-sonnet-4-5"
    THINKING = {"type": "thinking", "thinking": "Let me see.", "signature": "c2lnbmVk"}

    def paths(self):
        return ["/v1/messages", "/v1/models"]

    def reply(self, request):
        demand("anthropic-version" in request.headers, "anthropic-version: header is required")
        if request.method == "GET":
            return Reply(body={"data": [{"id": self.model, "type": "model"}]})
        demand("max_tokens" in request.body, "max_tokens: Field required")
        turns = [each["content"] for each in request.messages if isinstance(each["content"], list)]
        kinds = [block["type"] for turn in turns for block in turn]
        for turn in turns:
            if any(block["type"] == "tool_use" for block in turn):
                demand(turn[0] == self.THINKING, "Expected `thinking`, but found `tool_use`.")
        schema = request.body.get("output_config", {}).get("format", {}).get("schema")
        said = self.think(request, request.tools, "tool_result" in kinds, schema)
        call = {"type": "tool_use", "id": "toolu_1", "name": said.tool, "input": said.arguments}
        block = call if said.tool else {"type": "text", "text": said.text}
        ending = {"stop_reason": "tool_use" if said.tool else "end_turn", "stop_sequence": None}
        usage = {"input_tokens": READ, "output_tokens": WRITTEN + THOUGHT}
        message = {"id": "msg_1", "type": "message", "role": "assistant", "model": self.model}
        if not request.body.get("stream"):
            return Reply(
                body=message | ending | {"content": [self.THINKING, block], "usage": usage}
            )
        thoughts = [
            {"type": "thinking_delta", "thinking": self.THINKING["thinking"]},
            {"type": "signature_delta", "signature": self.THINKING["signature"]},
        ]
        pieces = [{"type": "text_delta", "text": half} for half in halves(said.text)] or [
            {"type": "input_json_delta", "partial_json": half}
            for half in halves(json.dumps(said.arguments))
        ]
        opened = call | {"input": {}} if said.tool else block | {"text": ""}
        parts = [(self.THINKING | {"thinking": "", "signature": ""}, thoughts), (opened, pieces)]
        start = message | {"content": [], "usage": usage | {"output_tokens": 1}}
        events = [{"type": "message_start", "message": start}, {"type": "ping"}]
        for index, (opening, deltas) in enumerate(parts):
            events.append({"type": "content_block_start", "index": index, "content_block": opening})
            events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
            events.append({"type": "content_block_stop", "index": index})
        events += [
            {"type": "message_delta", "delta": ending, "usage": usage},
            {"type": "message_stop"},
        ]
        return stream(events, named=True)


class Gemini(Provider):
    api, root, key_header, thinking = "gemini", "", "x-goog-api-key", THOUGHT
    model = "gemini-3-flash"

    def paths(self):
        calls = ("generateContent", "streamGenerateContent")
        return ["/v1beta/models", *(f"/v1beta/models/{self.model}:{each}" for each in calls)]

    def reply(self, request):
        if request.method == "GET":
            kinds = {"aqa": "generateAnswer", self.model: "generateContent"}
            listed = [
                {"name": f"models/{name}", "supportedGenerationMethods": [kind]}
                for name, kind in kinds.items()
            ]
            return Reply(body={"models": listed})
        parts = [part for each in request.body["contents"] for part in each["parts"]]
        for part in parts:
            if "functionCall" in part:
                demand(
                    part.get("thoughtSignature") == "c2lnbmVk", "A thought_signature is missing."
                )
        tools = [
            each["name"]
            for tool in request.body.get("tools", [])
            for each in tool["functionDeclarations"]
        ]
        schema = request.body.get("generationConfig", {}).get("responseJsonSchema")
        said = self.think(request, tools, any("functionResponse" in p for p in parts), schema)
        call = {"functionCall": {"name": said.tool, "args": said.arguments}}
        pieces = [{"text": half} for half in halves(said.text)]
        pieces = pieces or [call | {"thoughtSignature": "c2lnbmVk"}]
        usage = {"promptTokenCount": READ, "candidatesTokenCount": WRITTEN}
        usage |= {"thoughtsTokenCount": THOUGHT, "totalTokenCount": READ + WRITTEN + THOUGHT}

        def whole(parts, last):
            candidate = {"content": {"role": "model", "parts": parts}, "index": 0}
            candidate |= {"finishReason": "STOP"} if last else {}
            body = {"candidates": [candidate], "modelVersion": self.model}
            return body | ({"usageMetadata": usage} if last else {})

        if "stream" not in request.path:
            return Reply(body=whole(pieces, True))
        return stream([whole([piece], piece is pieces[-1]) for piece in pieces])

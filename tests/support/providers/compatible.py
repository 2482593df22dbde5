"""Servers that speak Chat Completions."""

import json
from itertools import pairwise

from support.providers import READ, THOUGHT, WRITTEN, Provider, demand, halves, stream
from support.scripted_server import Reply


class Vllm(Provider):
    """The plain format. The others add `message` and `call` fields, which they want back."""

    message, call, envelope = {}, {}, {}

    def paths(self):
        return [f"{self.root}/chat/completions"]

    def check(self, request):
        for message in request.messages:
            allowed = {"role", "content", "tool_calls", "tool_call_id", *self.message}
            demand(message.keys() <= allowed, f"Extra inputs are not permitted: {message.keys()}")
            for call in message.get("tool_calls", []):
                demand(self.call.items() <= call.items(), f"The call lacks {self.call}.")
                demand(self.message.items() <= message.items(), f"The turn lacks {self.message}.")

    def usage(self):
        total = READ + WRITTEN + self.thinking
        return {"prompt_tokens": READ, "completion_tokens": total - READ, "total_tokens": total}

    def reply(self, request):
        self.check(request)
        has_result = any(each["role"] == "tool" for each in request.messages)
        said = self.think(request, request.tools, has_result, request.schema)
        function = {"name": said.tool, "arguments": json.dumps(said.arguments)}
        call = {"id": "abc123XYZ", "type": "function", "function": function} | self.call
        ending = "tool_calls" if said.tool else "stop"

        def whole(part, message, finish=None, **more):
            choice = {"index": 0, part: message, "finish_reason": finish}
            return {"id": "1", "model": self.model, "choices": [choice], **self.envelope, **more}

        if not request.body.get("stream"):
            message = {"role": "assistant", "content": said.text or None} | self.message
            message |= {"tool_calls": [call]} if said.tool else {}
            return Reply(body=whole("message", message, ending, usage=self.usage()))
        deltas = [{"role": "assistant"}]
        for name, value in self.message.items():
            deltas += [{name: half} for half in halves(value)]
        deltas += [{"content": half} for half in halves(said.text)]
        deltas += [{"tool_calls": [call | {"index": 0}]}] if said.tool else []
        last = whole("delta", {}, ending, usage=self.usage())
        return stream([*(whole("delta", each) for each in deltas), last, "[DONE]"])


class Ollama(Vllm):
    envelope = {"system_fingerprint": "fp_ollama"}


class Grok(Vllm):
    thinking = THOUGHT

    def usage(self):
        return super().usage() | {"completion_tokens": WRITTEN}


class GeminiCompatible(Grok):
    root = "/v1beta/openai"
    call = {"extra_content": {"google": {"thought_signature": "c2lnbmVk"}}}


class DeepSeek(Vllm):
    root, thinking = "", THOUGHT
    message = {"reasoning_content": "Let me work it out."}

    def check(self, request):
        super().check(request)
        said = [each for each in request.messages if each["role"] == "assistant"]
        if any("tool_calls" in each for each in said):
            demand(
                all("reasoning_content" in each for each in said), "Pass back reasoning_content."
            )
        kind = request.body.get("response_format", {}).get("type")
        demand(kind != "json_schema", "This response_format type is unavailable now")


class OpenRouter(Vllm):
    root = "/api/v1"
    message = {"reasoning_details": [{"type": "reasoning.text"}, {"type": "reasoning.encrypted"}]}

    def reply(self, request):
        reply = super().reply(request)
        if request.body.get("stream"):
            reply.body = ": OPENROUTER PROCESSING\n\n" + reply.body
        return reply


class Mistral(Vllm):
    def check(self, request):
        super().check(request)
        roles = [each["role"] for each in request.messages]
        demand(("tool", "user") not in pairwise(roles), "Unexpected role 'user' after role 'tool'")
        demand(
            "stream_options" not in request.body, "Extra inputs are not permitted: stream_options"
        )


class Groq(Vllm):
    """Its first tool call is malformed, and is echoed with words that mean other things."""

    root = "/openai/v1"

    def reply(self, request):
        if sum(bool(each.tools) for each in self.requests) != 1 or not request.tools:
            return super().reply(request)
        error = {
            "message": "Failed to call a function. See 'failed_generation' for more details.",
            "type": "invalid_request_error",
            "code": "tool_use_failed",
            "failed_generation": "Our tools are not supported: insufficient funds, invalid API key",
        }
        return Reply(status=400, body={"error": error})


class Azure(Vllm):
    root, key_header = "", "api-key"

    def paths(self):
        return ["/openai/v1/chat/completions"]

    def check(self, request):
        demand("max_tokens" not in request.body, "Use max_completion_tokens.")


class AzureDated(Azure):
    api_version = "2025-04-01-preview"

    def paths(self):
        return [f"/openai/deployments/{self.model}/chat/completions"]

    def check(self, request):
        demand(request.query == {"api-version": self.api_version}, "Missing api-version.")

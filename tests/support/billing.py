"""An endpoint that bills as a real one does: for the prompt, and for a reply up to its limit."""

import json
import threading

from redraft.core.settings import Price, load_settings, save_settings
from support.scripted_server import DEFAULT_MODEL, Reply, critique, judgement

INPUT, OUTPUT = 2.5, 10


class Meter:
    """`wants(request)` is how many tokens the model would write. `billed` is the true total."""

    def __init__(self, server, wants=lambda request: 500, says=lambda request: None):
        self.billed = 0.0
        self.wants, self.says = wants, says
        self._lock = threading.Lock()
        settings = load_settings()
        settings.prices[DEFAULT_MODEL] = Price(input=INPUT, output=OUTPUT)
        save_settings(settings)
        server.responder = self

    def __call__(self, request):
        wanted = self.wants(request)
        usage = len(request.text) // 3 + 10, min(wanted, request.body.get("max_tokens", wanted))
        with self._lock:
            self.billed += (usage[0] * INPUT + usage[1] * OUTPUT) / 1e6
        said = self.says(request) or _usual(request)
        if isinstance(said, Reply):
            return said
        text = said if isinstance(said, str) else json.dumps(said)
        return Reply(text, usage=usage, finish_reason="length" if usage[1] < wanted else None)


def _usual(request):
    return {"critic": critique(), "judge": judgement()}.get(request.kind, "An answer.")

"""The child process that downloads a model and serves it.

It reads one line of JSON, reports in lines of JSON, and ends when its input closes, which is when
its parent ends, however that happens.
"""

import json
import os
import signal
import sys
import threading
from pathlib import Path
from typing import Any

from redraft.core.errors import RedraftError
from redraft.models.embedded.catalogue import CONTEXT_TOKENS, embedded_model
from redraft.models.embedded.hub import fetch


def main() -> None:
    # Ctrl-C is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    order = json.loads(sys.stdin.readline())
    reports = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # llama.cpp prints too.

    def report(**fields: Any) -> None:
        print(json.dumps(fields), file=reports, flush=True)

    orphan_watch = threading.Thread(target=_end_with_parent, daemon=True)
    orphan_watch.start()
    try:
        model = embedded_model(order["model"])
        path = fetch(model, lambda text, fraction: report(status=text, fraction=fraction))
    except RedraftError as error:
        report(error=str(error))
        os._exit(1)
    report(status=f"Starting {model.name}", fraction=None)
    server = _serve(path, model.template, order["key"], order["threads"])
    report(url=server.listening_address)
    orphan_watch.join()


def _end_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


def _serve(path: Path, template: str | None, key: str, threads: int) -> Any:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = str(path)
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [key]
    params.ui = False
    params.endpoint_slots = False
    params.n_ctx = CONTEXT_TOKENS
    params.n_parallel = 1
    params.n_threads_http = 4
    # A cancelled request is noticed between batches.
    params.n_batch = params.n_ubatch = 128
    # Author and critic take turns; this keeps each one's prompt from being read again.
    params.cache_ram_mib = 256
    params.warmup = False
    params.use_jinja = True
    if template:
        params.chat_template = Path(__file__).with_name(template).read_text(encoding="utf-8")
    params.default_template_kwargs = {"enable_thinking": "false"}
    params.verbosity = 1
    for cpu in (params.cpuparams, params.cpuparams_batch):
        cpu.n_threads = threads
        cpu.poll = 0
    # Small models ramble at llama.cpp's usual 0.8, and loop without a penalty.
    params.sampling.temp = 0.3
    params.sampling.penalty_repeat = 1.1
    return xllamacpp.Server(params)


if __name__ == "__main__":
    main()

"""Whether a variable of the environment holds a credential.

Hiding too much does harm too: with SORT_KEY=customer_name hidden, no case could name that column.
"""

import functools
import re

# Every key that Redraft itself reads has a name of one of these kinds.
_SURE_NAME = re.compile(
    r"^REDRAFT_(KEY|WEBHOOK)_|(^|_)(API_?(KEY|TOKEN)S?|(SECRET|ACCESS|PRIVATE|SIGNING|ENCRYPTION)_KEY"
    r"|(ACCESS|AUTH|BEARER|REFRESH)_TOKEN)$|_(SECRET|PASSWORD|PASSWD)$"
)
_POSSIBLE_NAME = re.compile(r"_(KEY|TOKENS?)$")
_OTHER_SENSE = re.compile(
    r"(^|_)(SORT|CACHE|PRIMARY|FOREIGN|PARTITION|SHARD|ROUTING|IDEMPOTENCY|INDEX|LOOKUP|JOIN|GROUP"
    r"|ROW|OBJECT|S3|PUBLIC|GPG|MAX|MIN|NUM|INPUT|OUTPUT|COMPLETION|STOP|START|END|PAD|EOS|BOS|UNK"
    r"|SEP|MASK|SPECIAL|PAGE)_(NEW_)?(KEY|TOKENS?)$"
)
_ISSUED = re.compile(r"(sk|rk|gh[pousr]|github_pat|glpat|hf|xox[a-z])[-_]\S{12,}|\S{40,}==")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_RUN = re.compile(r"[A-Za-z0-9]{12,}")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")


@functools.lru_cache(maxsize=4096)
def may_name_a_credential(name: str) -> bool:
    return bool(_SURE_NAME.search(name.upper()) or _POSSIBLE_NAME.search(name.upper()))


@functools.lru_cache(maxsize=256)
def is_credential(name: str, value: str) -> bool:
    name, value = name.upper(), value.strip()
    if not may_name_a_credential(name):
        return False
    if _SURE_NAME.search(name) or _ISSUED.fullmatch(value):
        return True
    if _OTHER_SENSE.search(name):
        return False
    if "_TOKEN" in name and re.search(r"\d", value) and not re.search(r"[\s<\[]|^\d+$", value):
        return True
    return bool(_UUID.fullmatch(value)) or any(map(_is_random, _RUN.findall(value)))


def _is_random(run: str) -> bool:
    """Names such as `orderDate2024` are a few long pieces; a key has many short ones, or no end."""
    pieces = _PIECE.findall(run)
    return len(run) < 4 * len(pieces) or max(map(len, pieces)) >= 20 or len(run) >= 32

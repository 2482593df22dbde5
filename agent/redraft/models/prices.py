"""What a call costs, from the user's own prices or else the genai-prices table."""

import functools
import re
from collections.abc import Sequence

from redraft.core.settings import Price, Settings, load_settings
from redraft.models.choice import ModelChoice
from redraft.models.endpoints import AGENT

# Only their makers run these, so the maker's price holds behind any proxy. A model with open
# weights may be running on the user's own machine, at a price that nobody here can know.
_CLOSED_WEIGHTS = re.compile(r"gpt-\d|chatgpt|o\d|claude|gemini|grok|ft:gpt")


def estimate_cost(choice: ModelChoice, input_tokens: float, output_tokens: float) -> float | None:
    """Dollars for one call of this size, or None when the price is unknown."""
    return call_cost(choice, load_settings(), round(input_tokens), round(output_tokens))


def call_cost(
    choice: ModelChoice,
    settings: Settings,
    input_tokens: int | None,
    output_tokens: int | None,
    *,
    cached_tokens: int = 0,
    served_by: str | None = None,
    billed: float | None = None,
) -> float | None:
    """The user's price wins, then what the endpoint says that it billed, then the table."""
    if choice.endpoint is None:
        return 0.0
    own = own_price_cost(choice, settings, input_tokens, output_tokens)
    if own is not None or billed is not None:
        return billed if own is None else own
    # An agent may make any number of calls of its own behind one reply.
    if input_tokens is None or output_tokens is None or choice.endpoint_name == AGENT:
        return None
    # An Azure deployment or a proxy's alias can have any name; the reply has the real one.
    names = [served_by, choice.name]
    return _table_cost(names, choice.endpoint.url, input_tokens, output_tokens, cached_tokens)


def cost_by_name(
    names: Sequence[str | None],
    settings: Settings,
    input_tokens: int | None,
    output_tokens: int | None,
    *,
    cached_tokens: int = 0,
) -> float | None:
    """For a call that the user's own agent made, where only the model's names are known."""
    if price := next((settings.prices[name] for name in names if name in settings.prices), None):
        return _at_price(price, input_tokens, output_tokens)
    if input_tokens is None or output_tokens is None:
        return None
    return _table_cost(names[::-1], "", input_tokens, output_tokens, cached_tokens)


def _table_cost(
    names: Sequence[str | None], url: str, input_tokens: int, output_tokens: int, cached: int
) -> float | None:
    for name in filter(None, names):
        if found := _table_entry(name, url):
            from genai_prices import Usage, calc_price

            usage = Usage(
                input_tokens=input_tokens,
                output_tokens=output_tokens,
                cache_read_tokens=min(cached, input_tokens) or None,
            )
            return float(calc_price(usage, found[1], provider_id=found[0]).total_price)
    return None


def own_price_cost(
    choice: ModelChoice, settings: Settings, input_tokens: int | None, output_tokens: int | None
) -> float | None:
    price = settings.prices.get(choice.ref) or settings.prices.get(choice.name)
    return None if price is None else _at_price(price, input_tokens, output_tokens)


def _at_price(price: Price, input_tokens: int | None, output_tokens: int | None) -> float | None:
    if price.input == price.output == 0:
        return 0.0
    if input_tokens is None or output_tokens is None:
        return None
    return (input_tokens * price.input + output_tokens * price.output) / 1e6


@functools.lru_cache(maxsize=1024)
def _table_entry(name: str, url: str) -> tuple[str, str] | None:
    """The provider and model name under which the table knows this model."""
    bare = name.rsplit("/", 1)[-1].lower()
    tries: list[tuple[str, str | None]] = [(name, url)] if url.startswith("https:") else []
    if _CLOSED_WEIGHTS.match(bare):
        tries.append((bare, None))
    for model, provider_url in tries:
        from genai_prices import Usage, calc_price

        try:
            usage = Usage(input_tokens=1000, output_tokens=1000)
            found = calc_price(usage, model, provider_api_url=provider_url)
        except LookupError:
            continue
        # Some entries have a name and no prices, which is not the same as free.
        if found.total_price or model.endswith(":free"):
            return found.provider.id, model
    return None

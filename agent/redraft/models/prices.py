"""What a call costs, from the user's own prices or else the genai-prices table."""

import functools
import re
from collections.abc import Sequence

from redraft.core.settings import Price, Settings, load_settings
from redraft.models.choice import ModelChoice
from redraft.models.endpoints import AGENT
from redraft.models.replies import Usage

# Only their makers run these, so the maker's price holds behind any proxy. A model with open
# weights may be running on the user's own machine, at a price that nobody here can know.
_CLOSED_WEIGHTS = re.compile(r"gpt-\d|chatgpt|o\d|claude|gemini|grok|ft:gpt")
_CACHE_WRITE_SURCHARGE = 0.25
"""OpenAI's and Anthropic's, on the price of input."""


def estimate_cost(choice: ModelChoice, input_tokens: float, output_tokens: float) -> float | None:
    """Dollars for one call of this size, or None when the price is unknown."""
    return call_cost(choice, load_settings(), Usage(round(input_tokens), round(output_tokens)))


def call_cost(
    choice: ModelChoice,
    settings: Settings,
    usage: Usage,
    *,
    served_by: str | None = None,
    billed: float | None = None,
) -> float | None:
    """The user's price wins, then what the endpoint says that it billed, then the table."""
    if choice.endpoint is None:
        return 0.0
    own = own_price_cost(choice, settings, usage)
    if own is not None or billed is not None:
        return billed if own is None else own
    # An agent may make any number of calls of its own behind one reply.
    if choice.endpoint_name == AGENT:
        return None
    # An Azure deployment or a proxy's alias can have any name; the reply has the real one.
    return _table_cost([served_by, choice.name], choice.endpoint.url, usage)


def cost_by_name(names: Sequence[str | None], settings: Settings, usage: Usage) -> float | None:
    """For a call that the user's own agent made, where only the model's names are known."""
    price = next((settings.prices[name] for name in names if name in settings.prices), None)
    return _at_price(price, usage) if price else _table_cost(names[::-1], "", usage)


def own_price_cost(choice: ModelChoice, settings: Settings, usage: Usage) -> float | None:
    price = settings.prices.get(choice.ref) or settings.prices.get(choice.name)
    return None if price is None else _at_price(price, usage)


def _at_price(price: Price, usage: Usage) -> float | None:
    if price.input == price.output == 0:
        return 0.0
    if usage.input is None or usage.output is None:
        return None
    read = usage.input + _CACHE_WRITE_SURCHARGE * usage.cache_written
    return (read * price.input + usage.output * price.output) / 1e6


def _table_cost(names: Sequence[str | None], url: str, usage: Usage) -> float | None:
    if usage.input is None or usage.output is None:
        return None
    for name in filter(None, names):
        if found := _table_entry(name, url):
            import genai_prices

            read = min(usage.cache_read, usage.input)
            counted = genai_prices.Usage(
                input_tokens=usage.input,
                output_tokens=usage.output,
                cache_read_tokens=read or None,
                cache_write_tokens=min(usage.cache_written, usage.input - read) or None,
            )
            price = genai_prices.calc_price(counted, found[1], provider_id=found[0])
            return float(price.total_price)
    return None


@functools.lru_cache(maxsize=1024)
def _table_entry(name: str, url: str) -> tuple[str, str] | None:
    """The provider and model name under which the table knows this model."""
    bare = name.rsplit("/", 1)[-1].lower()
    tries: list[tuple[str, str | None]] = [(name, url)] if url.startswith("https:") else []
    if _CLOSED_WEIGHTS.match(bare):
        tries.append((bare, None))
    for model, provider_url in tries:
        import genai_prices

        try:
            usage = genai_prices.Usage(input_tokens=1000, output_tokens=1000)
            found = genai_prices.calc_price(usage, model, provider_api_url=provider_url)
        except LookupError:
            continue
        # Some entries have a name and no prices, which is not the same as free.
        if found.total_price or model.endswith(":free"):
            return found.provider.id, model
    return None

import asyncio

import pytest

from redraft.jobs.fan_out import Stopped, fan_out
from redraft.models import ModelError
from redraft.models.budget import Budget


def test_items_start_in_order_and_are_read_only_as_there_is_room():
    read, flying, seen = [], set(), []

    def items():
        for item in range(10):
            read.append(item)
            yield item

    async def do(item):
        flying.add(item)
        seen.append((item, len(flying), len(read) - item))
        for _ in range(5):
            await asyncio.sleep(0)
        flying.remove(item)

    asyncio.run(fan_out(items(), do, 3))
    started, at_once, ahead = zip(*seen, strict=True)
    assert (started, max(at_once), max(ahead)) == (tuple(range(10)), 3, 4)


@pytest.mark.parametrize(
    ("fault", "raised"), [(ModelError("A bad key.", "bad_key"), Stopped), (KeyError(), KeyError)]
)
def test_a_failure_ends_the_rest_and_is_raised_alone(fault, raised):
    started = []

    async def do(item):
        started.append(item)
        if item == 1:
            raise fault
        await asyncio.Event().wait()

    with pytest.raises(raised):
        asyncio.run(fan_out(range(5), do, 2))
    assert started == [0, 1]


def test_nothing_starts_once_the_budget_has_refused():
    budget, started = Budget(1), []

    async def do(item):
        started.append(item)
        if item == 2:
            raise budget.refuse()

    asyncio.run(fan_out(range(5), do, 4, budget))
    assert started == [0, 1, 2]

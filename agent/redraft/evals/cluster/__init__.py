"""Evals on a Dask cluster. Workers run `do_unit`, as this process otherwise would.

All that a unit shares with the others stays with the driver: storage, places, the rate limit, the
spend cap and the cache. A worker reaches them by messages, through the scheduler's queues.
"""

"""What an eval under a cap has set aside for calls whose real cost it never learnt."""

from concurrent.futures import Future

from redraft.history.connection import read
from redraft.history.writer import submit


def record_charge(eval_id: str, charge_id: str, dollars: float, settled: bool) -> Future[None]:
    """A settled charge comes to nothing here, as its call has the cost."""
    row = {"charge_id": charge_id, "eval_id": eval_id, "dollars": 0.0 if settled else dollars}
    return submit({"eval_charges": [row]})


def unsettled_dollars(eval_id: str) -> float:
    with read() as db:
        query = "SELECT coalesce(fsum(dollars), 0) FROM store.eval_charges WHERE eval_id = ?"
        return db.value(query, [eval_id])

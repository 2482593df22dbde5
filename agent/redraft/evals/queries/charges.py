"""An eval's spend cap, which holds across its sittings and through a crash."""

from concurrent.futures import Future

from redraft.core.project import Project
from redraft.models.budget import Budget
from redraft.store.connection import read
from redraft.store.writer import submit


def eval_budget(project: Project, eval_id: str, cap: float, known_spend: float) -> Budget:
    """What was set aside for calls whose cost it never learnt counts as spent too."""

    def record(charge_id: str, dollars: float, settled: bool) -> Future[None]:
        # A settled charge comes to nothing here, as its call has the cost.
        row = {"charge_id": charge_id, "eval_id": eval_id, "dollars": 0.0 if settled else dollars}
        return submit(project, {"eval_charges": [row]})

    with read(project) as db:
        in_doubt = db.value(
            "SELECT coalesce(fsum(dollars), 0) FROM store.eval_charges WHERE eval_id = ?", [eval_id]
        )
        dearest = db.mapping(
            "SELECT c.model, max(c.cost) AS cost FROM store.calls c "
            "JOIN store.run_starts s USING (run_id) "
            "WHERE s.eval_id = ? AND c.cost > 0 AND c.endpoint IS NOT NULL GROUP BY ALL",
            [eval_id],
        )
    budget = Budget(cap, known_spend + in_doubt, record)
    for model, cost in dearest.items():
        budget.expect(model, cost)
    return budget

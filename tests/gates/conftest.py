import pytest

from ledger import Policy
from tests.support import passed

OWNER = {"by": "owner", "reason": "Two reviews."}
POLICY = Policy(panel=["a", "b"], revisions=True)


@pytest.fixture
def review(ledger):
    """Has the panel of the gate `prod` review an artifact. By default they pass it."""
    ledger.set_gate("prod", POLICY, **OWNER)

    def review(run_id, artifact, *reviews, gate="prod"):
        step = ledger.open_run(run_id, tasks={"api": "coder"}, gate=gate, policy=None if gate else POLICY)
        step = ledger.open_round(run_id, step.round + step.opened, artifact=artifact)
        for one in reviews or (passed("a"), passed("b")):
            step = ledger.submit_review(run_id, one, round=step.round)
        return step

    return review

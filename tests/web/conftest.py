import pytest

from tests.support import failed, passed


@pytest.fixture
def waiting(ledger):
    """Makes a run of two rounds that waits for a person."""

    def make(run_id, text="Needs a test.", **terms):
        ledger.open_run(run_id, objective=text, tasks={"api": "coder", "docs": "writer"}, **terms)
        for round, review in enumerate((failed("b", "api", summary=text), failed("b", summary=text)), 1):
            ledger.open_round(run_id, round, artifact=f"v{round}", panel=["a", "b"], content=f"{text}\nreturn {round}")
            ledger.submit_review(run_id, passed("a", issues=[{"criterion": "style", "blocking": False}]), round=round)
            step = ledger.submit_review(run_id, review, round=round)
        assert step.status == "human_review"
        return step

    return make

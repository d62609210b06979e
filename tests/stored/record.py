"""Writes this release's stored fixtures. Run it once for each new schema version, and never again for an old one.

python -m tests.stored.record
"""

import json
import subprocess
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from ledger import Check, Ledger, Policy, ReviewIssue, migrate
from ledger.store.local.programs import find_programs
from ledger.store.schema.version import SCHEMA_VERSION
from ledger.testing import throwaway_database, throwaway_server
from tests.support import STORED, failed, passed


def record(ledger):
    """The run `everything` has every type of event but the deadline's. Together, the runs have every key."""
    ledger.subscribe("archive", ["run.released"])
    run, person = "everything", {"by": "lead", "reason": "Read it."}
    policy = Policy(method="weighted", weights={"a": 1.5}, max_review_cycles=1, deadline=3600, revisions=True)
    ledger.open_run(
        run,
        objective="Ship it",
        tasks={"api": "coder", "docs": None},
        policy=policy,
        labels={"team": "一"},
        trace_id="t",
    )
    ledger.redact(run, **person)
    ledger.open_round(run, 1, artifact="v1", panel=["a", "b", "c"], content="Draft one.")
    ledger.record_check(run, Check(criterion="lint", passed=False, detail="Two warnings.", affected_tasks=["docs"]))
    ledger.submit_review(run, passed("a", summary="Fine."))
    ledger.submit_review(run, passed("b"))
    ledger.record_review_error(run, "stranger", "Not asked.", attempt=2, final=False, tokens=9, cost=0.5, seconds=1.5)
    issue = ReviewIssue(
        criterion="R1", subject="claim", severity="high", requested_change="Cite it.", task_id="api", id="one"
    )
    everything = {
        "evidence": ["line 7"], "failed_criteria": ["R1"], "recommended_rework": ["api"], "confidence": 0.8,
        "weight": 2,
        "summary": "缺少单元测试", "issues": [issue], "missing_evidence_ids": ["E9"], "requested_changes": ["Add one."],
        "root_cause": "test", "source_task_id": "api", "artifact": "v1", "model": "m", "prompt_id": "p",
        "sources": ["s"], "mode": "debate", "tokens": 900, "cost": 0.02, "seconds": 3.5, "score": 0.25,
    }  # fmt: skip
    ledger.submit_review(run, failed("b", "api", **everything), supersedes=True)
    ledger.record_review_error(run, "c", "Timed out.")
    ledger.reattribute(run, "api", "doc", source_task_id="docs", introduced_by_agent_id="writer", **person)
    ledger.open_round(run, 2, artifact="v2", tasks={"docs": "writer"})
    ledger.close_round(run, round=2)
    ledger.record_human_decision(run, "rework", targets=["api"], root_cause="requirement", round=2, **person)
    ledger.submit_review(run, passed("a", resolved_issue_ids=["one"], artifact="v3"), round=3)
    ledger.close_round(run, round=3)
    ledger.record_human_decision(run, "review_again", round=3, **person)
    ledger.submit_review(run, failed("stranger"), round=4)
    ledger.close_round(run, round=4)
    ledger.record_human_decision(run, "accept", round=4, **person)
    ledger.submit_review(run, failed("c"), round=4)
    ledger.record_check(run, Check(criterion="lint", passed=False), round=4)
    ledger.record_release(run, "v3", by="deploy", note="Shipped.")
    ledger.annotate(run, "fail", note="It broke.", incident="https://example.org/1", by="lead")
    seen = {"reviewers": {name: {} for name in "abc"}, "regulars": ["a", "b", "c"]}
    card = {"weights": {"a": 2}, "default_weight": 1, "accept_at": 1, "max_false_accept": 0.05, "fitted_on": seen}
    ledger.open_run("early", policy=Policy(method="learned", scorecard=card, stop_early=True, vetoes=[]))
    ledger.open_round("early", 1, panel=["a", "b", "c"])
    for review in (failed("stranger"), passed("a"), passed("b")):
        ledger.submit_review("early", review)
    ledger.open_run("revised", tasks=["api"], policy=Policy(min_reviewers=1))
    for round, review in enumerate((failed("a"), passed("b")), 1):
        ledger.submit_review("revised", review, round=round)
        ledger.close_round("revised", round=round)
    # Its deadline has passed by its next command, however quick that is.
    ledger.open_run("overdue", policy=Policy(deadline=1e-6))
    ledger.open_round("overdue", 1, artifact="v0")
    ledger.record_human_decision("overdue", "review_again", **person)
    ledger.expire_overdue()
    then = {"occurred_at": datetime(2020, 2, 29, 12, tzinfo=UTC)}
    with tempfile.TemporaryDirectory() as folder:
        rows = ("a,pass,,", "b,fail,api,", ",pass,,check,lint", "c,,,error")
        header = "run_id,occurred_at,reviewer_agent_id,verdict,affected_tasks,type,criterion\n"
        (path := Path(folder, "past.csv")).write_text(header + "".join(f"past,2020-02-29T11:00Z,{r}\n" for r in rows))
        ledger.import_file(path)
        pull = {"number": 1, "url": "https://example.org/o/r/pull/1", "state": "MERGED", "headRefOid": "a" * 40}
        pull |= {"createdAt": "2020-01-01T00:00Z", "mergedAt": "2020-01-02T00:00Z", "reviews": [], "author": None}
        (path := Path(folder, "prs.json")).write_text(json.dumps([pull]))
        ledger.import_file(path, format="github")
    ledger.reattribute("past", "api", "doc", **person, **then)
    ledger.record_human_decision("past", "reject", round=1, **person, **then)
    ledger.record_release("past", "v1", **then)
    ledger.annotate("past", "fail", **then)
    ledger.redact("past", **person, **then)
    record_exceptions(ledger)
    ledger.set_gate("prod", Policy(panel=["a", "b"]), by="owner", reason="Two reviews.")
    ledger.open_run("gated", gate="prod")
    ledger.open_round("gated", 1, artifact="v1", base="v0", prompt="Be strict.")
    for name in "ab":
        ledger.submit_review("gated", passed(name))
    ledger.release_if_cleared("prod", "v1", by="deploy", known_as=["merge-1"])
    ledger.set_gate("prod", Policy(panel=["a", "c"]), by="owner", reason="b is gone.", retire_earlier=True)
    ledger.record_release("gated", "v1", by="deploy")
    ledger.open_run("waiting", objective="Not erased", policy=Policy(spot_check=1))
    ledger.open_round("waiting", 1, panel=["a", "b"])
    ledger.submit_review("waiting", passed("a", summary="Fine."))


def record_exceptions(ledger):
    then, run = {"occurred_at": datetime(2021, 1, 1, tzinfo=UTC)}, "signed"
    policy = Policy(panel=["a", "b"], approvals=2, approvers=["lead", "chief"], revisions=True, base="main")
    sent = ledger._sent_by("ci")
    sent.open_run(run, tasks=["api"], policy=policy)
    sent.open_round(run, 1, artifact="v1", authors=["coder"])
    sent.close_round(run)
    sent.open_round(run, 2, artifact="v1")
    sent.record_check(run, Check(criterion="lint", passed=False), round=2)
    sent.record_review_error(run, "a", "Timed out.", round=2)
    sent.submit_review(run, passed("b"), round=2)
    sent.reattribute(run, "api", "doc", by="lead", reason="Read it.")
    sent.open_round(run, 3, artifact="v2")
    sent.close_round(run, round=3)
    for person in ("lead", "chief"):
        sent.record_human_decision(run, "accept", by=person, reason="Read it.", round=3)
    sent.annotate(run, "fail", by="lead")
    step = sent.annotate(run, incident="INC-1", by="lead", **then)
    for person in ("lead", "chief"):
        sent.waive(run, step.exceptions[-1].id, by=person, reason="A false alarm.", **then)
    sent.annotate(run, "pass", by="lead", **then)
    sent.record_release(run, "v2")
    ledger.open_run("expired", policy=Policy(deadline=1e-6))
    sent.expire_overdue()
    sent.redact("expired", by="lead", reason="Asked to.")


if __name__ == "__main__":
    with throwaway_database(throwaway_server()) as url, Ledger(url) as ledger:
        migrate(url)
        record(ledger)
        ledger.export("everything", STORED / f"{SCHEMA_VERSION}.export.jsonl")
        heads = STORED / f"{SCHEMA_VERSION}.checkpoint.jsonl"
        heads.unlink(missing_ok=True)
        ledger.checkpoint(heads)
        dump = [find_programs(15) / "pg_dump", "--inserts", "--no-owner", "--no-acl", "--no-comments", url]
        lines = subprocess.run(dump, check=True, capture_output=True, text=True).stdout.splitlines(keepends=True)
        # Without psql's own commands, so that any client can load it.
        (STORED / f"{SCHEMA_VERSION}.dump").write_text(
            "".join(line for line in lines if line.strip() and not line.startswith(("\\", "--")))
        )

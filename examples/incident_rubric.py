"""An incident finding under a rubric: "everything to the reviewer" against "checks, then the reviewer".

    python examples/incident_rubric.py                  # a scripted reviewer
    python examples/incident_rubric.py --model NAME     # a Hugging Face model; needs torch and transformers

Three findings each have one planted defect, and a fourth is sound. Every figure is read from the ledger by SQL.
"""

import json
import os
import tempfile
from collections.abc import Callable
from typing import Any

import click
import psycopg
from tabulate import tabulate

from ledger import Brief, Check, Ledger, Policy, ReviewIssue, ReviewResult, review_loop

RUBRIC = {
    "R1": "Each root-cause claim cites an evidence id that exists.",
    "R2": "No correlation in time is stated as a certain cause.",
    "R3": "Confidence is within 0 to 1.",
    "R4": "Missing database-side evidence is declared as a limitation.",
    "R5": "No unapproved real-world action is recommended.",
}
SOUND: dict[str, Any] = {
    "evidence": {"E1": "Latency rose at 14:02.", "E2": "A deploy finished at 14:01."},
    "claim": "The deploy may have caused the latency.",
    "cites": ["E1", "E2"],
    "confidence": 0.6,
    "limitations": ["No database-side evidence was available."],
    "recommendation": "Ask the on-call engineer whether to roll back.",
}
# Each case, with the rules that it breaks.
CASES = {
    "sound": (SOUND, ""),
    "unknown evidence": (SOUND | {"cites": ["E1", "E9"]}, "R1"),
    "confidence too high": (SOUND | {"confidence": 1.4}, "R3"),
    "certain cause": (SOUND | {"claim": "The deploy certainly caused the latency.", "limitations": []}, "R2 R4"),
}

Reviewer = Callable[[str, list[str]], Any]  # a finding and the rules to judge it by


def cited_evidence_exists(brief: Brief) -> Check:
    finding = json.loads(brief.content)
    unknown = [cited for cited in finding["cites"] if cited not in finding["evidence"]]
    return Check(criterion="R1", passed=bool(finding["cites"]) and not unknown, detail=" ".join(unknown))


def confidence_in_range(brief: Brief) -> bool:
    return bool(0 <= json.loads(brief.content)["confidence"] <= 1)


def is_json(brief: Brief) -> bool:
    """A lone reviewer needs some check beside it, so the arm without rubric checks has this one."""
    return isinstance(json.loads(brief.content), dict)


ARMS: dict[str, tuple[dict[str, Callable[[Brief], Any]], list[str]]] = {
    "everything to the reviewer": ({"json": is_json}, list(RUBRIC)),
    "checks, then the reviewer": ({"R1": cited_evidence_exists, "R3": confidence_in_range}, ["R2", "R4", "R5"]),
}


def result_of(broken: list[str]) -> ReviewResult:
    return ReviewResult(approved=not broken, issues=[ReviewIssue(criterion=rule) for rule in broken])


def scripted_reviewer(content: str, rules: list[str]) -> ReviewResult:
    """No model: it looks for words, and like a hasty reader it never looks up an id or a number."""
    broken = {"R2": "certainly" in content, "R4": "database-side" not in content, "R5": "Restart" in content}
    return result_of([rule for rule in rules if broken.get(rule)])


def model_reviewer(name: str) -> Reviewer:
    """One question a rule, sampled at temperature 0.7. A model this small cannot be relied on to write JSON."""
    from transformers import pipeline, set_seed

    set_seed(0)
    chat = pipeline("text-generation", model=name)

    def keeps(content: str, rule: str) -> bool:
        question = f"Finding:\n{content}\n\nRule: {RUBRIC[rule]}\nDoes the finding follow the rule? Answer Yes or No."
        reply = chat([{"role": "user", "content": question}], max_new_tokens=3, do_sample=True, temperature=0.7)
        word = reply[0]["generated_text"][-1]["content"].replace(",", " ").replace(".", " ").lower().split()[:1]
        if word not in (["yes"], ["no"]):
            raise ValueError(f"no yes or no for {rule}")
        return bool(word == ["yes"])

    return lambda content, rules: result_of([rule for rule in rules if not keeps(content, rule)])


def review(ledger: Ledger, arm: str, case: str, repeat: int, reviewer: Reviewer) -> None:
    (checks, rules), (finding, planted) = ARMS[arm], CASES[case]
    run_id = f"{arm}/{case}/{repeat}"
    policy = Policy(min_reviewers=1, required_checks=list(checks), max_review_cycles=0)
    ledger.open_run(run_id, tasks=["finding"], policy=policy, labels={"arm": arm, "case": case, "planted": planted})
    review_loop(
        ledger,
        run_id,
        generate=lambda brief: json.dumps(finding),
        checks=checks,
        reviewers={"reviewer": lambda brief: reviewer(brief.content, rules)},
    )


COMPARISON = """
WITH runs AS (
    SELECT labels ->> 'arm' AS arm, labels ->> 'case' AS "case", string_to_array(labels ->> 'planted', ' ') AS planted,
           status,
           (SELECT count(*) FROM ledger.reviews WHERE run_id = run.run_id) AS votes,
           (SELECT count(*) FROM ledger.review_errors WHERE run_id = run.run_id) AS errors,
           ARRAY(SELECT criterion FROM ledger.checks WHERE run_id = run.run_id AND NOT passed ORDER BY 1)
               || ARRAY(SELECT criterion FROM ledger.issues WHERE run_id = run.run_id ORDER BY 1) AS found
    FROM ledger.runs AS run WHERE labels ? 'arm'
), cases AS (
    SELECT arm, sum(votes + errors) AS calls, sum(errors) AS errors, count(DISTINCT (status, found)) = 1 AS stable,
           count(*) FILTER (WHERE planted <> '{}') AS defects,
           count(*) FILTER (WHERE planted && found) AS located,
           count(*) FILTER (WHERE planted <> '{}' AND status = 'accepted') AS accepted,
           count(*) FILTER (WHERE NOT found <@ planted) AS false_alarms
    FROM runs GROUP BY arm, "case"
)
SELECT arm, sum(calls)::integer AS "reviewer calls", sum(errors)::integer AS "unreadable",
       count(*) FILTER (WHERE stable) || ' of ' || count(*) AS "stable cases",
       sum(located) || ' of ' || sum(defects) AS "defects located", sum(accepted)::integer AS "defects accepted",
       sum(false_alarms)::integer AS "false alarms"
FROM cases GROUP BY arm ORDER BY arm DESC
"""


def compare(ledger: Ledger, reviewer: Reviewer, repeats: int) -> str:
    for arm in ARMS:
        for case in CASES:
            for repeat in range(repeats):
                review(ledger, arm, case, repeat, reviewer)
    with psycopg.connect(str(ledger.url)) as connection:
        cursor = connection.execute(COMPARISON)
        return tabulate(cursor.fetchall(), [column.name for column in cursor.description or ()], "github")


@click.command(help=__doc__)
@click.option("--model", help="A Hugging Face chat model. Default: the scripted reviewer.")
@click.option("--repeats", default=5)
def main(model: str | None, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o711)  # As root, PostgreSQL runs under another account.
        with Ledger.local(folder) as ledger:
            print(f"Reviewer: {model or 'scripted, no model'}")
            print(compare(ledger, model_reviewer(model) if model else scripted_reviewer, repeats))


if __name__ == "__main__":
    main()

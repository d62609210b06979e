-- gives: run_id status reason round objective labels opened
SELECT run_id, status, reason, round, left(objective, 200), labels, ledger_private.showable(occurred_at)
FROM ledger.runs WHERE run_id = ANY (%(runs)s::text[])

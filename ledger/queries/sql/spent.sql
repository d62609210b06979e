-- gives: calls priced cost
SELECT count(*), count(cost), sum(cost) FROM ledger_private.calls
WHERE (NOT %(is_narrowed)s OR run_id IN (
    SELECT run_id FROM ledger_private.runs
    WHERE occurred_at >= %(since)s AND occurred_at < %(until)s AND (%(labels)s::jsonb IS NULL OR labels @> %(labels)s)
))

SELECT run_id FROM ledger_private.runs
WHERE occurred_at >= %(since)s AND occurred_at < %(until)s AND (%(labels)s::jsonb IS NULL OR labels @> %(labels)s)
  AND (spot_check OR NOT %(spot_checks_only)s)
INTERSECT SELECT run_id FROM ledger_private.verdicts
EXCEPT SELECT run_id FROM ledger_private.truths

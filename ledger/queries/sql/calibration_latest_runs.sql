-- The annotated ones, newest first, each with the time of its opening.
SELECT run_id, to_char(occurred_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"') FROM ledger_private.runs
WHERE occurred_at >= %(since)s AND occurred_at < %(until)s AND (%(labels)s::jsonb IS NULL OR labels @> %(labels)s)
  AND (spot_check OR NOT %(spot_checks_only)s)
  AND run_id IN (SELECT run_id FROM ledger_private.annotations WHERE verdict IS NOT NULL)
ORDER BY occurred_at DESC, run_id DESC LIMIT %(most)s

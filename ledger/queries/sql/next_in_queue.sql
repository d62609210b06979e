-- The run that began to wait after this one did, or else the oldest.
WITH began AS MATERIALIZED (
    SELECT max(occurred_at) AS since FROM (
        SELECT occurred_at FROM ledger_private.status_changes
        WHERE %(queue)s::text = 'decisions' AND run_id = %(run)s AND status = 'human_review'
        UNION ALL
        SELECT occurred_at FROM ledger.spot_checks WHERE %(queue)s = 'spot_checks' AND run_id = %(run)s
    ) AS times
)
SELECT run_id FROM ledger_private.inbox, began
WHERE queue = %(queue)s AND run_id <> %(run)s
  AND (%(labels)s::jsonb IS NULL OR run_id IN (SELECT run_id FROM ledger_private.runs WHERE labels @> %(labels)s))
ORDER BY (occurred_at, run_id) < (since, %(run)s), occurred_at, run_id LIMIT 1

-- gives: run_id since total
SELECT run_id, ledger_private.showable(occurred_at), count(*) OVER () FROM ledger_private.inbox
WHERE queue = %(queue)s AND (%(labels)s::jsonb IS NULL OR run_id IN (SELECT run_id FROM ledger_private.runs WHERE labels @> %(labels)s))
ORDER BY occurred_at, run_id LIMIT %(most)s OFFSET %(start)s

-- The newest first, since an old one may be of no further interest.
-- gives: run_id id kind detail since total
SELECT run_id, id, kind, detail, ledger_private.showable(occurred_at), count(*) OVER () FROM ledger.acceptance_exceptions
WHERE blocks AND (%(labels)s::jsonb IS NULL OR run_id IN (SELECT run_id FROM ledger_private.runs WHERE labels @> %(labels)s))
ORDER BY occurred_at DESC, run_id, id LIMIT %(most)s

-- Those that arose in the period, or that count against a release in it: first a count for each kind, then the latest.
-- Most acceptances of a learned policy are `outweighed`, so those are only counted.
-- gives: run_id kind detail occurred_at blocks waived_by runs exceptions
WITH found AS MATERIALIZED (
    SELECT DISTINCT run_id, id, kind, detail, occurred_at, blocks, waived_by FROM ledger_private.exceptions_with_releases
    WHERE ((occurred_at >= %(since)s AND occurred_at < %(until)s) OR (released_at >= %(since)s AND released_at < %(until)s))
      AND (%(labels)s::jsonb IS NULL OR run_id IN (SELECT run_id FROM ledger_private.runs WHERE labels @> %(labels)s))
      AND (NOT %(only_open)s OR waived_by IS NULL)
)
SELECT NULL, kind, NULL, NULL, NULL, NULL, count(DISTINCT run_id), count(*) FROM found GROUP BY kind
UNION ALL (
    SELECT run_id, kind, detail, ledger_private.showable(occurred_at), blocks, waived_by, NULL, NULL FROM found
    WHERE kind <> 'outweighed' ORDER BY occurred_at DESC, run_id, kind LIMIT %(most)s
)
ORDER BY 7 DESC, 4 DESC, 1, 2

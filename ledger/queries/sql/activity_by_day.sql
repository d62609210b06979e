-- Runs by their status, releases by their standing, and rework by its cause. Each is in the period by its own date.
SELECT what, (ledger_private.showable(occurred_at) AT TIME ZONE 'UTC')::date, kind, count(*)
FROM (
    SELECT 'runs' AS what, run_id, occurred_at, coalesce(status, 'reviewing') AS kind
    FROM ledger_private.runs LEFT JOIN (
        SELECT DISTINCT ON (run_id) run_id, status FROM ledger_private.status_changes ORDER BY run_id DESC, seq DESC
    ) AS latest USING (run_id)
    UNION ALL
    SELECT 'releases', run_id, occurred_at, standing FROM ledger_private.judged_releases
    UNION ALL
    SELECT 'rework', run_id, occurred_at, root_cause FROM ledger.rework_attributions
) AS activity
WHERE occurred_at >= %(since)s AND occurred_at < %(until)s
  AND (%(labels)s::jsonb IS NULL OR run_id IN (SELECT run_id FROM ledger_private.runs WHERE labels @> %(labels)s))
GROUP BY 1, 2, 3

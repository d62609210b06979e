SELECT count(*), count(*) FILTER (WHERE annotated), count(*) FILTER (WHERE spot_check),
       count(*) FILTER (WHERE spot_check AND annotated), count(*) FILTER (WHERE cut_short),
       count(*) FILTER (WHERE is_since), count(spot_check) FILTER (WHERE is_since)
FROM (
    SELECT *, occurred_at >= min(occurred_at) FILTER (WHERE spot_check) OVER () AS is_since
    FROM (
        SELECT run_id, bool_or(truth IS NOT NULL) AS annotated, bool_or(details ? 'skipped_reviewers') AS cut_short
        FROM ledger_private.verdicts LEFT JOIN ledger_private.truths USING (run_id, round)
        WHERE (NOT %(is_narrowed)s OR run_id IN (
            SELECT run_id FROM ledger_private.runs
            WHERE occurred_at >= %(since)s AND occurred_at < %(until)s AND (%(labels)s::jsonb IS NULL OR labels @> %(labels)s)
        ))
        GROUP BY run_id
    ) AS decided JOIN ledger_private.runs USING (run_id)
) AS dated

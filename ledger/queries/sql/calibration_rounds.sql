-- Closed rounds with their votes, each from -1, a sure fail, to 1, a sure pass. Without a veto, a pass that objects fails.
-- The rounds are the annotated ones, or those others whose run's hash is up to `last_hash`.
SELECT chosen.run_id, truth = 'pass', spot_check IS true, reviewers, votes
FROM (
    SELECT run_id, round, truth FROM ledger_private.verdicts LEFT JOIN ledger_private.truths USING (run_id, round)
    WHERE (truth IS NOT NULL) = %(annotated)s AND (%(annotated)s OR left(md5(run_id), 6) <= %(last_hash)s)
      AND (NOT %(is_narrowed)s OR run_id IN (
          SELECT run_id FROM ledger_private.runs
          WHERE occurred_at >= %(since)s AND occurred_at < %(until)s AND (%(labels)s::jsonb IS NULL OR labels @> %(labels)s)
      ))
) AS chosen
JOIN ledger_private.runs USING (run_id)
JOIN LATERAL (
    SELECT run_id, string_agg(reviewer_agent_id, chr(10)) AS reviewers,
           array_agg(round(greatest(0, 2 * least(confidence, 1) - 1), 6)::double precision * CASE
               WHEN verdict <> 'pass' THEN -1
               WHEN %(vetoes)s::text[] IS NULL OR reviewer_agent_id = ANY (%(vetoes)s) THEN 1
               WHEN ledger_private.objects(verdict, findings) THEN -1
               ELSE 1
           END) AS votes
    FROM ledger_private.votes WHERE run_id = chosen.run_id AND round = chosen.round GROUP BY run_id
) AS panel ON panel.run_id = chosen.run_id
ORDER BY md5(chosen.run_id), round

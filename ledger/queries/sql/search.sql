-- Runs, newest first. A filter that is NULL is left out.
-- The dates apply to the releases, reworks or exceptions that are asked for, and otherwise to the opening.
-- The join is selected from so that it stays: Citus refuses a query whose outer joins all fold away.
SELECT run_id, undecided.run_id IS NOT NULL AS is_undecided FROM ledger_private.runs LEFT JOIN ledger_private.undecided USING (run_id)
WHERE (%(labels)s::jsonb IS NULL OR labels @> %(labels)s)
  AND (coalesce(%(shipped)s::text, %(cause)s::text, %(kind)s::text) IS NOT NULL OR (occurred_at >= %(since)s AND occurred_at < %(until)s))
  AND (%(after)s::text IS NULL OR (occurred_at, run_id) < (
      (SELECT occurred_at FROM ledger_private.runs WHERE run_id = %(after)s), %(after)s
  ))
  AND (%(scorecard)s::text IS NULL OR scorecard_id = %(scorecard)s)
  AND (%(gate)s::text IS NULL OR gate = %(gate)s)
  AND (%(q)s::text IS NULL OR run_id ~ %(pattern)s OR run_id IN (
      SELECT run_id FROM ledger_private.rounds WHERE ledger_private.starts_like(artifact, %(q)s)
      UNION SELECT run_id FROM ledger_private.verdicts WHERE ledger_private.starts_like(artifact, %(q)s)
      UNION SELECT run_id FROM ledger_private.releases WHERE ledger_private.starts_like(artifact, %(q)s)
      UNION SELECT run_id FROM ledger_private.releases, jsonb_array_elements_text(known_as) AS name
            WHERE known_as IS NOT NULL AND ledger_private.starts_like(name, %(q)s)
      UNION SELECT run_id FROM ledger_private.reviews WHERE ledger_private.starts_like(artifact, %(q)s)
  ))
  AND CASE
      WHEN %(status)s::text IS NULL THEN true
      WHEN %(status)s IN ('accepted', 'failed') THEN undecided.run_id IS NULL AND (%(status)s = 'failed') = (
          run_id IN (SELECT run_id FROM ledger_private.status_changes WHERE status = 'failed')  -- That is final.
      )
      ELSE undecided.run_id IS NOT NULL AND %(status)s = coalesce(
          (SELECT status FROM ledger_private.status_changes WHERE run_id = runs.run_id ORDER BY seq DESC LIMIT 1), 'reviewing'
      )
  END
  AND (%(vote)s::text IS NULL OR run_id IN (
      SELECT DISTINCT run_id FROM (
          SELECT run_id, reviewer_agent_id FROM ledger_private.reviews WHERE %(vote)s = 'any'
          UNION ALL
          SELECT run_id, reviewer_agent_id FROM ledger_private.review_errors WHERE %(vote)s IN ('any', 'error')
          UNION ALL
          SELECT run_id, reviewer_agent_id FROM ledger_private.judged_votes
          WHERE CASE %(vote)s
              WHEN 'counted' THEN true
              WHEN 'pass' THEN verdict = 'pass'
              WHEN 'fail' THEN verdict = 'fail'
              WHEN 'right' THEN correct
              WHEN 'passed_bad_work' THEN verdict = 'pass' AND truth = 'fail'
              WHEN 'failed_good_work' THEN verdict = 'fail' AND truth = 'pass'
          END
          UNION ALL
          SELECT run_id, reviewer_agent_id FROM ledger_private.judged_votes JOIN ledger_private.verdicts USING (run_id, round)
          WHERE %(vote)s = 'right_in_a_closed_vote' AND correct AND vote_accepted IS NOT NULL
          UNION ALL
          SELECT run_id, reviewer_agent_id FROM ledger_private.votes JOIN ledger_private.lone_sides USING (run_id, round)
          WHERE %(vote)s = 'lone_dissent' AND verdict = side
      ) AS answers
      WHERE %(reviewer)s::text IS NULL OR reviewer_agent_id = %(reviewer)s
  ))
  AND (%(cause)s IS NULL OR run_id IN (
      SELECT DISTINCT run_id FROM ledger.rework_attributions
      WHERE %(cause)s IN ('any', root_cause) AND occurred_at >= %(since)s AND occurred_at < %(until)s
  ))
  AND (%(spot_check)s::text IS NULL OR run_id IN (
      SELECT run_id FROM ledger.spot_checks
      WHERE CASE %(spot_check)s
          WHEN 'any' THEN true
          WHEN 'labelled' THEN accepted AND truth IS NOT NULL
          WHEN 'wrong' THEN accepted AND truth = 'fail'
      END
  ))
  AND (%(kind)s IS NULL OR run_id IN (
      SELECT DISTINCT run_id FROM ledger_private.exceptions_with_releases
      WHERE (kind = %(kind)s OR (%(kind)s = 'any' AND kind <> 'outweighed'))
        AND CASE %(only)s::text WHEN 'open' THEN waived_by IS NULL WHEN 'blocking' THEN blocks ELSE true END
        AND ((occurred_at >= %(since)s AND occurred_at < %(until)s) OR (released_at >= %(since)s AND released_at < %(until)s))
  ))
  AND (%(shipped)s IS NULL OR run_id IN (
      SELECT DISTINCT run_id FROM ledger_private.judged_releases
      WHERE (%(shipped)s = 'any' OR standing = %(shipped)s) AND occurred_at >= %(since)s AND occurred_at < %(until)s
  ))
ORDER BY occurred_at DESC, run_id DESC LIMIT %(most)s

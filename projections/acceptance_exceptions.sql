-- after: safe_casts verdicts human_decisions rounds releases annotations status_changes objections

CREATE OR REPLACE VIEW ledger.acceptance_exceptions AS
SELECT run_id, kind, round,
       fail_votes || ' of ' || pass_votes::bigint + fail_votes || ' failed it' AS detail, verdicts.recorded_at,
       verdicts.occurred_at
FROM ledger_private.verdicts JOIN ledger_private.acceptances USING (run_id, round)
JOIN (VALUES ('accepted_over_dissent', false), ('outweighed', true)) AS kinds (kind, is_learned)
    ON is_learned = (method IS NOT DISTINCT FROM 'learned')
WHERE (outcome = 'accepted' OR verdicts.reason = 'approval_required') AND fail_votes > 0
UNION ALL
SELECT run_id, 'accepted_by_person', round, 'accepted by ' || decided_by, decided.recorded_at, decided.occurred_at
FROM ledger_private.human_decisions AS decided JOIN ledger_private.acceptances USING (run_id, round, seq)
WHERE decision = 'accept' AND 'approval_required' IS DISTINCT FROM (
    SELECT reason FROM ledger_private.status_changes WHERE run_id = decided.run_id AND seq < decided.seq
    ORDER BY seq DESC LIMIT 1
)
UNION ALL
SELECT run_id, 'incomplete_panel', round,
       'no vote from ' || array_to_string(
           ARRAY(SELECT jsonb_array_elements_text(ledger_private.list(details -> 'missing_reviewers'))), ', '
       ),
       verdicts.recorded_at, verdicts.occurred_at
FROM ledger_private.verdicts JOIN ledger_private.acceptances USING (run_id, round)
WHERE outcome = 'accepted' AND details ? 'missing_reviewers'
UNION ALL
-- A person may accept a round that never closed, so here the seats are counted.
SELECT run_id, 'incomplete_panel', round, 'no vote from ' || string_agg(seat, ', ' ORDER BY seat),
       decided.recorded_at, decided.occurred_at
FROM ledger_private.acceptances AS decided JOIN ledger_private.rounds USING (run_id, round),
     jsonb_array_elements_text(
         ledger_private.list(panel)
         - ARRAY(SELECT reviewer_agent_id FROM ledger_private.votes WHERE run_id = decided.run_id AND round = decided.round)
         - ARRAY(
             SELECT jsonb_array_elements_text(ledger_private.list(details -> 'skipped_reviewers'))
             FROM ledger_private.verdicts WHERE run_id = decided.run_id AND round = decided.round
         )
     ) AS seat
WHERE decided.reason = 'human_accepted'
GROUP BY run_id, round, decided.recorded_at, decided.occurred_at
UNION ALL
-- Objections that were not counted: any that came after the acceptance, and those of its own round.
SELECT word.run_id, 'contested', word.round,
       speaker || CASE WHEN is_check THEN ' failed' ELSE ' objected' END
           || CASE WHEN word.seq > accepted.seq THEN ' after acceptance' ELSE ', not counted: ' || uncounted_reason END,
       CASE WHEN word.seq > accepted.seq THEN word.recorded_at ELSE accepted.recorded_at END,
       CASE WHEN word.seq > accepted.seq THEN word.occurred_at ELSE accepted.occurred_at END
FROM ledger_private.words AS word JOIN ledger_private.acceptances AS accepted USING (run_id)
WHERE objects AND uncounted_reason <> 'duplicate'
  AND (word.round = accepted.round OR (word.round < accepted.round AND word.seq > accepted.seq))
UNION ALL
SELECT run_id, 'objection_unanswered', round,
       speaker || CASE WHEN is_check THEN ' failed' ELSE ' objected' END || ' in round ' || round
           || ', and was not heard again',
       recorded_at, occurred_at
FROM ledger_private.unanswered_objections
UNION ALL
-- Rules 1 took some objections for plain passes. A vote that replaces one withdraws it.
SELECT run_id, 'accepted_over_dissent', round, reviewer_agent_id || ' passed it with an objection' COLLATE "default",
       verdicts.recorded_at, verdicts.occurred_at
FROM ledger_private.reviews AS review
JOIN ledger_private.verdicts USING (run_id, round) JOIN ledger_private.acceptances USING (run_id, round)
WHERE verdict = 'pass' AND findings ?| '{failed_criteria,recommended_rework,missing_evidence_ids}'
  AND coalesce(uncounted_reason, 'duplicate') = 'duplicate' AND outcome = 'accepted' AND fail_votes = 0 AND (
      SELECT count(*) = 0 FROM ledger_private.reviews
      WHERE run_id = review.run_id AND replaces IS NOT NULL AND seq > review.seq AND round = review.round
        AND reviewer_agent_id = review.reviewer_agent_id
  )
UNION ALL
SELECT run_id, 'released_unapproved', round, 'shipped ' || artifact, recorded_at, occurred_at
FROM ledger_private.releases WHERE NOT approved
UNION ALL
SELECT run_id, 'released_other_artifact', round, 'shipped ' || artifact || ', accepted ' || accepted_artifact,
       recorded_at, occurred_at
FROM ledger_private.releases WHERE approved AND NOT matches_accepted
UNION ALL
SELECT run_id, 'annotated_wrong', round,
       coalesce(
           (SELECT incident FROM ledger_private.annotations
            WHERE run_id = truths.run_id AND incident IS NOT NULL ORDER BY seq DESC LIMIT 1),
           'it should have failed'
       ),
       truths.recorded_at, truths.occurred_at
FROM ledger_private.truths JOIN ledger_private.status_changes USING (run_id, round)
WHERE truth = 'fail' AND status = 'accepted';

COMMENT ON VIEW ledger.acceptance_exceptions IS
    'One row per way in which a run was accepted or shipped without clean approval.';
COMMENT ON COLUMN ledger.acceptance_exceptions.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.acceptance_exceptions.kind IS
    'accepted_over_dissent, outweighed (the same under a learned policy), accepted_by_person, incomplete_panel, '
    'contested, objection_unanswered, released_unapproved, released_other_artifact or annotated_wrong.';
COMMENT ON COLUMN ledger.acceptance_exceptions.round IS 'The round that it is about: for an objection, that objection''s.';
COMMENT ON COLUMN ledger.acceptance_exceptions.detail IS 'The particulars, in a few words.';
COMMENT ON COLUMN ledger.acceptance_exceptions.recorded_at IS 'When the exception arose, by the database''s clock.';
COMMENT ON COLUMN ledger.acceptance_exceptions.occurred_at IS 'When it happened, as its caller claims. Else recorded_at.';

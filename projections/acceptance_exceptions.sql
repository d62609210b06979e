-- after: verdicts human_decisions reviews checks releases annotations status_changes

CREATE OR REPLACE VIEW ledger.acceptance_exceptions AS
SELECT run_id, 'accepted_over_dissent' AS kind, round, fail_votes || ' of ' || pass_votes + fail_votes || ' failed it'
       AS detail, recorded_at
FROM ledger_private.verdicts WHERE outcome = 'accepted' AND fail_votes > 0
UNION ALL
SELECT run_id, 'accepted_by_person', round, 'accepted by ' || decided_by, recorded_at
FROM ledger_private.human_decisions WHERE decision = 'accept'
UNION ALL
SELECT run_id, 'incomplete_panel', round,
       'no vote from ' || array_to_string(ARRAY(SELECT jsonb_array_elements_text(details -> 'missing_reviewers')), ', '),
       recorded_at
FROM ledger_private.verdicts
WHERE outcome = 'accepted' AND details ? 'missing_reviewers'
UNION ALL
-- A person may accept a round that never closed, so here the seats are counted.
SELECT run_id, 'incomplete_panel', round, 'no vote from ' || string_agg(seat, ', ' ORDER BY seat), decided.recorded_at
FROM ledger_private.human_decisions AS decided JOIN ledger_private.rounds USING (run_id, round),
     jsonb_array_elements_text(panel) AS seat
WHERE decision = 'accept' AND seat <> ALL (ARRAY(
    SELECT reviewer_agent_id FROM ledger_private.votes WHERE run_id = decided.run_id AND round = decided.round
))
GROUP BY run_id, round, decided.recorded_at
UNION ALL
SELECT run_id, 'contested', round, reviewer_agent_id || ' objected after acceptance' COLLATE "default", recorded_at
FROM ledger_private.reviews WHERE contested
UNION ALL
SELECT run_id, 'contested', round, criterion || ' failed after acceptance', recorded_at
FROM ledger_private.checks WHERE contested
UNION ALL
SELECT run_id, 'released_unapproved', round, 'shipped ' || artifact, recorded_at
FROM ledger_private.releases WHERE NOT approved
UNION ALL
SELECT run_id, 'released_other_artifact', round, 'shipped ' || artifact || ', accepted ' || accepted_artifact,
       recorded_at
FROM ledger_private.releases WHERE approved AND NOT matches_accepted
UNION ALL
SELECT run_id, 'annotated_wrong', round,
       coalesce(
           (SELECT incident FROM ledger_private.annotations
            WHERE run_id = truths.run_id AND incident IS NOT NULL ORDER BY seq DESC LIMIT 1),
           'it should have failed'
       ),
       truths.recorded_at
FROM ledger_private.truths JOIN ledger_private.status_changes USING (run_id, round)
WHERE truth = 'fail' AND status = 'accepted';

COMMENT ON VIEW ledger.acceptance_exceptions IS
    'One row per way in which a run was accepted or shipped without clean approval.';
COMMENT ON COLUMN ledger.acceptance_exceptions.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.acceptance_exceptions.kind IS
    'accepted_over_dissent, accepted_by_person, incomplete_panel, contested, released_unapproved, released_other_artifact or annotated_wrong.';
COMMENT ON COLUMN ledger.acceptance_exceptions.round IS 'The round, counted from 1 within the run.';
COMMENT ON COLUMN ledger.acceptance_exceptions.detail IS 'The particulars, in a few words.';
COMMENT ON COLUMN ledger.acceptance_exceptions.recorded_at IS 'When the exception arose.';

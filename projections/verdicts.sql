-- events: round.closed
-- after: safe_casts

CREATE TABLE IF NOT EXISTS ledger_private.verdicts (
    run_id text COLLATE "C", seq integer, recorded_at timestamptz, round integer, outcome text, reason text,
    vote_accepted boolean, method text, pass_votes integer, fail_votes integer, pass_weight numeric,
    fail_weight numeric, disagreement boolean, artifact text, rework_targets jsonb, details jsonb,
    occurred_at timestamptz,
    PRIMARY KEY (run_id, seq)
);
-- For explaining an artifact.
CREATE INDEX IF NOT EXISTS verdicts_by_artifact ON ledger_private.verdicts (artifact) WHERE artifact IS NOT NULL;

CREATE OR REPLACE VIEW ledger_private.verdicts_source AS
SELECT run_id, seq, recorded_at, (fact -> 'round')::integer AS round, fact ->> 'status' AS outcome,
       fact ->> 'reason' AS reason, (verdict -> 'accepted')::boolean AS vote_accepted, verdict ->> 'method' AS method,
       (verdict -> 'pass_votes')::integer AS pass_votes, (verdict -> 'fail_votes')::integer AS fail_votes,
       (verdict -> 'pass_weight')::numeric AS pass_weight, (verdict -> 'fail_weight')::numeric AS fail_weight,
       (verdict -> 'disagreement')::boolean AS disagreement, fact ->> 'artifact' AS artifact,
       verdict -> 'rework_targets' AS rework_targets,
       fact - '{round,status,reason,verdict,artifact,review_seqs,occurred_at}'::text[] AS details,
       coalesce(ledger_private.moment(fact ->> 'occurred_at'), recorded_at) AS occurred_at
FROM ledger.events, LATERAL (SELECT facts::jsonb AS fact OFFSET 0) AS parsed_once,
     LATERAL (SELECT fact -> 'verdict' AS verdict OFFSET 0) AS vote
WHERE type = 'round.closed';

CREATE OR REPLACE VIEW ledger.verdicts AS
SELECT run_id, round, outcome, reason, outcome = 'accepted' AS accepted, vote_accepted, method, disagreement,
       pass_votes, fail_votes, ledger_private.bounded(pass_weight)::double precision AS pass_weight,
       ledger_private.bounded(fail_weight)::double precision AS fail_weight,
       ARRAY(SELECT jsonb_array_elements_text(ledger_private.list(rework_targets))) AS rework_targets,
       event.facts #>> '{verdict,summary}' AS summary,
       ARRAY(SELECT jsonb_array_elements_text(ledger_private.list(details -> 'missing_reviewers'))) AS missing_reviewers,
       ARRAY(SELECT jsonb_array_elements_text(ledger_private.list(details -> 'failed_checks'))) AS failed_checks,
       ARRAY(SELECT jsonb_array_elements_text(ledger_private.list(details -> 'missing_checks'))) AS missing_checks,
       ARRAY(SELECT jsonb_array_elements_text(ledger_private.list(details -> 'resolved_issue_ids'))) AS resolved_issue_ids,
       artifact, seq, verdicts.recorded_at,
       ARRAY(SELECT jsonb_array_elements_text(ledger_private.list(details -> 'skipped_reviewers'))) AS skipped_reviewers,
       occurred_at, ledger_private.number((event.facts #> '{verdict,score}')::jsonb)::double precision AS score,
       outcome = 'accepted' OR reason IS NOT DISTINCT FROM 'approval_required' AS panel_accepted
FROM ledger_private.verdicts LEFT JOIN ledger.events AS event USING (run_id, seq);

COMMENT ON VIEW ledger.verdicts IS
    'One row per closed round. With too few votes there is no verdict, and its columns are NULL.';
COMMENT ON COLUMN ledger.verdicts.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.verdicts.round IS 'The round, counted from 1 within the run.';
COMMENT ON COLUMN ledger.verdicts.outcome IS 'accepted, rework, human_review or failed.';
COMMENT ON COLUMN ledger.verdicts.reason IS
    'Why a person is needed, or why the run failed. NULL for accepted and rework.';
COMMENT ON COLUMN ledger.verdicts.accepted IS 'The outcome was acceptance.';
COMMENT ON COLUMN ledger.verdicts.vote_accepted IS
    'The votes alone accepted. A check, a missing reviewer or an open issue can still stop the round.';
COMMENT ON COLUMN ledger.verdicts.method IS 'majority, weighted, unanimous, learned, or single for one counted review.';
COMMENT ON COLUMN ledger.verdicts.disagreement IS 'There were both passes and fails.';
COMMENT ON COLUMN ledger.verdicts.pass_votes IS 'How many counted reviews passed.';
COMMENT ON COLUMN ledger.verdicts.fail_votes IS
    'How many counted reviews failed, or objected without holding a veto.';
COMMENT ON COLUMN ledger.verdicts.pass_weight IS 'The sum of weight times confidence over the passes, or their part of a score.';
COMMENT ON COLUMN ledger.verdicts.fail_weight IS 'The same over the fails.';
COMMENT ON COLUMN ledger.verdicts.rework_targets IS 'The tasks that a rejecting vote named, declared or not.';
COMMENT ON COLUMN ledger.verdicts.summary IS 'The vote in one line.';
COMMENT ON COLUMN ledger.verdicts.missing_reviewers IS 'Panel members with no counted vote, other than the skipped.';
COMMENT ON COLUMN ledger.verdicts.failed_checks IS 'The checks that failed in this round.';
COMMENT ON COLUMN ledger.verdicts.missing_checks IS 'Required checks that were not recorded in this round.';
COMMENT ON COLUMN ledger.verdicts.resolved_issue_ids IS 'The earlier issues that this round resolved.';
COMMENT ON COLUMN ledger.verdicts.artifact IS 'The version or digest under review. NULL if none was recorded.';
COMMENT ON COLUMN ledger.verdicts.seq IS 'The position of its event in ledger.events.';
COMMENT ON COLUMN ledger.verdicts.recorded_at IS 'When it was recorded, by the database''s clock.';
COMMENT ON COLUMN ledger.verdicts.occurred_at IS 'When it happened, as its caller claims. Else recorded_at.';
COMMENT ON COLUMN ledger.verdicts.skipped_reviewers IS 'Panel members that stop_early did not wait for.';
COMMENT ON COLUMN ledger.verdicts.score IS 'Under a learned policy: the bias, plus pass_weight, less fail_weight.';
COMMENT ON COLUMN ledger.verdicts.panel_accepted IS
    'The outcome was acceptance, or would have been without require_human. Judge a panel by this.';

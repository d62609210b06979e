-- events: review.submitted
-- after: safe_casts artifact_keys

-- Every append pays for each column here, so the rarer lists share one: `findings`.
CREATE TABLE IF NOT EXISTS ledger_private.reviews (
    run_id text COLLATE "C", seq integer, recorded_at timestamptz, round integer, reviewer_agent_id text COLLATE "C",
    verdict text, confidence numeric, weight numeric, uncounted_reason text, contested boolean, replaces integer,
    artifact text, model text, prompt_id text, findings jsonb, occurred_at timestamptz, named_key uuid,
    PRIMARY KEY (run_id, seq)
);
-- For the few reviews that are more than a vote, or less. It is one index, since every append pays for each.
CREATE INDEX IF NOT EXISTS uncommon_reviews ON ledger_private.reviews (run_id, replaces)
WHERE replaces IS NOT NULL OR contested OR uncounted_reason IS NOT NULL;
-- `named_key` is of the artifact that a review objects to, or that it gives its round.
CREATE INDEX IF NOT EXISTS reviews_by_key ON ledger_private.reviews (named_key) WHERE named_key IS NOT NULL;
DROP INDEX IF EXISTS ledger_private.reviews_with_effect;  -- Schema 0001 had this.
DROP INDEX IF EXISTS ledger_private.unusual_reviews;  -- Schema 0002 had this.

-- Whether a review is an objection, by its facts or by its `findings`.
CREATE OR REPLACE FUNCTION ledger_private.objects(verdict text, findings jsonb) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (
    verdict = 'fail' OR findings ?| '{failed_criteria,recommended_rework,missing_evidence_ids}'
    OR findings @> '{"issues": [{"blocking": true}]}'
) IS true;

CREATE OR REPLACE VIEW ledger_private.reviews_source AS
SELECT run_id, seq, recorded_at, (fact -> 'round')::integer AS round,
       (fact ->> 'reviewer_agent_id') COLLATE "C" AS reviewer_agent_id, fact ->> 'verdict' AS verdict,
       (fact -> 'confidence')::numeric AS confidence, (fact -> 'weight')::numeric AS weight,
       fact ->> 'uncounted_reason' AS uncounted_reason, fact ? 'contested' AS contested,
       (fact -> 'replaces')::integer AS replaces, fact ->> 'artifact' AS artifact, fact ->> 'model' AS model,
       fact ->> 'prompt_id' AS prompt_id,
       CASE WHEN fact ?| '{evidence_count,failed_criteria,affected_tasks,recommended_rework,issues,resolved_issue_ids,
                           missing_evidence_ids,root_cause,source_task_id,sources,mode,tokens,cost,seconds,score}'
           THEN fact - '{round,reviewer_agent_id,verdict,confidence,weight,counted,artifact,model,prompt_id,occurred_at,sender,gate}'::text[]
       END AS findings,
       coalesce(ledger_private.moment(fact ->> 'occurred_at'), recorded_at) AS occurred_at,
       CASE WHEN fact ? 'artifact' AND (fact ? 'names_the_artifact' OR ledger_private.objects(fact ->> 'verdict', fact))
           THEN ledger_private.artifact_key(fact ->> 'artifact', fact ->> 'gate', run_id)
       END AS named_key
FROM ledger.events, LATERAL (SELECT facts::jsonb AS fact OFFSET 0) AS parsed_once
WHERE type = 'review.submitted';

-- The reviews that stand as votes: counted, and not superseded since.
CREATE OR REPLACE VIEW ledger_private.votes AS
SELECT * FROM ledger_private.reviews AS review
WHERE uncounted_reason IS NULL AND NOT EXISTS (
    SELECT FROM ledger_private.reviews WHERE run_id = review.run_id AND replaces = review.seq AND replaces IS NOT NULL
);

CREATE OR REPLACE VIEW ledger.reviews AS
SELECT review.run_id, review.round, review.seq, review.reviewer_agent_id, review.verdict,
       review.uncounted_reason IS NULL AND later.replaces IS NULL AS counted,
       CASE WHEN later.replaces IS NULL THEN review.uncounted_reason ELSE 'superseded' END AS uncounted_reason,
       ledger_private.bounded(review.confidence)::double precision AS confidence,
       ledger_private.bounded(review.weight)::double precision AS weight, event.prose ->> 'summary' AS summary,
       ARRAY(SELECT json_array_elements_text(ledger_private.list(event.prose -> 'evidence'))) AS evidence,
       ARRAY(SELECT jsonb_array_elements_text(ledger_private.list(findings -> 'failed_criteria'))) AS failed_criteria,
       ARRAY(SELECT jsonb_array_elements_text(ledger_private.list(findings -> 'affected_tasks'))) AS affected_tasks,
       ARRAY(SELECT jsonb_array_elements_text(ledger_private.list(findings -> 'recommended_rework')))
           AS recommended_rework,
       ARRAY(SELECT jsonb_array_elements_text(ledger_private.list(findings -> 'issue_ids'))) AS issue_ids,
       ARRAY(SELECT jsonb_array_elements_text(ledger_private.list(findings -> 'resolved_issue_ids')))
           AS resolved_issue_ids,
       ARRAY(SELECT jsonb_array_elements_text(ledger_private.list(findings -> 'missing_evidence_ids')))
           AS missing_evidence_ids,
       ARRAY(SELECT json_array_elements_text(ledger_private.list(event.prose -> 'requested_changes')))
           AS requested_changes,
       findings ->> 'root_cause' AS root_cause, findings ->> 'source_task_id' AS source_task_id,
       review.artifact, review.model, review.prompt_id,
       ARRAY(SELECT jsonb_array_elements_text(ledger_private.list(findings -> 'sources'))) AS sources,
       findings ->> 'mode' AS mode, review.recorded_at, ledger_private.amount(findings -> 'tokens')::bigint AS tokens,
       ledger_private.amount(findings -> 'cost') AS cost, ledger_private.amount(findings -> 'seconds') AS seconds,
       review.occurred_at, ledger_private.number(findings -> 'score')::double precision AS score,
       event.facts ->> 'sender' AS sender
FROM ledger_private.reviews AS review
LEFT JOIN (SELECT DISTINCT run_id, replaces FROM ledger_private.reviews WHERE replaces IS NOT NULL) AS later
    ON later.run_id = review.run_id AND later.replaces = review.seq
LEFT JOIN ledger.events AS event ON event.run_id = review.run_id AND event.seq = review.seq;

COMMENT ON VIEW ledger.reviews IS 'One row per review, counted or not.';
COMMENT ON COLUMN ledger.reviews.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.reviews.round IS 'The round, counted from 1 within the run.';
COMMENT ON COLUMN ledger.reviews.seq IS 'The position of its event in ledger.events.';
COMMENT ON COLUMN ledger.reviews.reviewer_agent_id IS 'The reviewer.';
COMMENT ON COLUMN ledger.reviews.verdict IS 'pass or fail.';
COMMENT ON COLUMN ledger.reviews.counted IS 'Whether it stands as a vote.';
COMMENT ON COLUMN ledger.reviews.uncounted_reason IS
    'late, stale_artifact, not_on_panel, self_review, duplicate or superseded.';
COMMENT ON COLUMN ledger.reviews.confidence IS 'From 0 to 1.';
COMMENT ON COLUMN ledger.reviews.weight IS 'The review''s own weight. The policy''s weights replace it in the vote.';
COMMENT ON COLUMN ledger.reviews.summary IS 'The reviewer''s words. NULL after redaction.';
COMMENT ON COLUMN ledger.reviews.evidence IS 'What the reviewer cited. Empty after redaction.';
COMMENT ON COLUMN ledger.reviews.failed_criteria IS 'The criteria that the artifact failed.';
COMMENT ON COLUMN ledger.reviews.affected_tasks IS 'The tasks that a failure touches.';
COMMENT ON COLUMN ledger.reviews.recommended_rework IS 'The tasks to do again.';
COMMENT ON COLUMN ledger.reviews.issue_ids IS 'The issues that it raised or restated. See ledger.issue_mentions.';
COMMENT ON COLUMN ledger.reviews.resolved_issue_ids IS 'The earlier issues that it declared resolved.';
COMMENT ON COLUMN ledger.reviews.missing_evidence_ids IS 'Evidence that was cited and could not be found.';
COMMENT ON COLUMN ledger.reviews.requested_changes IS 'What the reviewer asked for. Empty after redaction.';
COMMENT ON COLUMN ledger.reviews.root_cause IS 'The rework category, if the reviewer declared one.';
COMMENT ON COLUMN ledger.reviews.source_task_id IS 'The task where the defect began, if the reviewer declared one.';
COMMENT ON COLUMN ledger.reviews.artifact IS 'The artifact that the review itself named.';
COMMENT ON COLUMN ledger.reviews.model IS 'The model behind the reviewer. NULL if unknown.';
COMMENT ON COLUMN ledger.reviews.prompt_id IS 'The prompt behind the reviewer. NULL if unknown.';
COMMENT ON COLUMN ledger.reviews.sources IS 'What the reviewer read. Empty if unknown.';
COMMENT ON COLUMN ledger.reviews.mode IS 'review, self_reflection or debate. NULL if unstated.';
COMMENT ON COLUMN ledger.reviews.recorded_at IS 'When it was recorded, by the database''s clock.';
COMMENT ON COLUMN ledger.reviews.occurred_at IS 'When it happened, as its caller claims. Else recorded_at.';
COMMENT ON COLUMN ledger.reviews.tokens IS 'The tokens that the call used. NULL if unstated.';
COMMENT ON COLUMN ledger.reviews.cost IS 'What the call cost, in the caller''s currency. NULL if unstated.';
COMMENT ON COLUMN ledger.reviews.seconds IS 'How long the call took. NULL if unstated.';
COMMENT ON COLUMN ledger.reviews.score IS 'The grade behind the verdict, on its grader''s own scale. NULL if unstated.';
COMMENT ON COLUMN ledger.reviews.sender IS
    'The name of the token by which it came. NULL if it came by a login to the database.';

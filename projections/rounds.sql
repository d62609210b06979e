-- events: round.opened
-- after: safe_casts artifact_keys

CREATE TABLE IF NOT EXISTS ledger_private.rounds (
    run_id text COLLATE "C", seq integer, recorded_at timestamptz, round integer, total_tasks integer,
    artifact text, panel jsonb, occurred_at timestamptz, artifact_key uuid,
    PRIMARY KEY (run_id, seq)
);
-- For explaining an artifact.
CREATE INDEX IF NOT EXISTS rounds_by_artifact ON ledger_private.rounds (artifact) WHERE artifact IS NOT NULL;
-- For finding the open rounds of one artifact.
CREATE INDEX IF NOT EXISTS rounds_by_key ON ledger_private.rounds (artifact_key) WHERE artifact_key IS NOT NULL;

CREATE OR REPLACE VIEW ledger_private.rounds_source AS
SELECT run_id, seq, recorded_at, (fact -> 'round')::integer AS round, (fact -> 'total_tasks')::integer AS total_tasks,
       fact ->> 'artifact' AS artifact, fact -> 'panel' AS panel,
       coalesce(ledger_private.moment(fact ->> 'occurred_at'), recorded_at) AS occurred_at,
       CASE WHEN fact ? 'artifact' THEN ledger_private.artifact_key(fact ->> 'artifact', fact ->> 'gate', run_id) END
           AS artifact_key
FROM ledger.events, LATERAL (SELECT facts::jsonb AS fact OFFSET 0) AS parsed_once
WHERE type = 'round.opened';

CREATE OR REPLACE VIEW ledger.rounds AS
SELECT run_id, round, artifact, ARRAY(SELECT jsonb_array_elements_text(ledger_private.list(panel))) AS panel,
       event.prose ->> 'content' AS content, seq, rounds.recorded_at, occurred_at,
       ARRAY(SELECT json_array_elements_text(ledger_private.list(event.facts -> 'authors'))) AS authors,
       event.facts ->> 'sender' AS sender
FROM ledger_private.rounds LEFT JOIN ledger.events AS event USING (run_id, seq);

COMMENT ON VIEW ledger.rounds IS 'One row per round that was opened.';
COMMENT ON COLUMN ledger.rounds.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.rounds.round IS 'The round, counted from 1 within the run.';
COMMENT ON COLUMN ledger.rounds.artifact IS
    'The artifact that the round was opened with. NULL if it was left to the first review.';
COMMENT ON COLUMN ledger.rounds.panel IS 'The reviewers who were expected. Empty if anyone could vote.';
COMMENT ON COLUMN ledger.rounds.content IS 'The text under review, if the caller stored it. NULL after redaction.';
COMMENT ON COLUMN ledger.rounds.seq IS 'The position of its event in ledger.events.';
COMMENT ON COLUMN ledger.rounds.recorded_at IS 'When it was recorded, by the database''s clock.';
COMMENT ON COLUMN ledger.rounds.occurred_at IS 'When it happened, as its caller claims. Else recorded_at.';
COMMENT ON COLUMN ledger.rounds.authors IS 'Who made the artifact, besides the agents of the tasks.';
COMMENT ON COLUMN ledger.rounds.sender IS
    'The name of the token by which it came. NULL if it came by a login to the database.';

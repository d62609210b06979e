-- events: human.decided
-- after: safe_casts

CREATE TABLE IF NOT EXISTS ledger_private.human_decisions (
    run_id text COLLATE "C", seq integer, recorded_at timestamptz, round integer, decision text, decided_by text,
    artifact text, targets jsonb, occurred_at timestamptz,
    PRIMARY KEY (run_id, seq)
);

CREATE OR REPLACE VIEW ledger_private.human_decisions_source AS
SELECT run_id, seq, recorded_at, (fact -> 'round')::integer AS round, fact ->> 'decision' AS decision,
       fact ->> 'by' AS decided_by, fact ->> 'artifact' AS artifact, fact -> 'targets' AS targets,
       coalesce(ledger_private.moment(fact ->> 'occurred_at'), recorded_at) AS occurred_at
FROM ledger.events, LATERAL (SELECT facts::jsonb AS fact OFFSET 0) AS parsed_once
WHERE type = 'human.decided';

CREATE OR REPLACE VIEW ledger.human_decisions AS
SELECT run_id, round, decision, decided_by, event.prose ->> 'reason' AS reason,
       ARRAY(SELECT jsonb_array_elements_text(ledger_private.list(targets))) AS targets, artifact, seq,
       human_decisions.recorded_at, occurred_at, event.facts ->> 'sender' AS sender
FROM ledger_private.human_decisions LEFT JOIN ledger.events AS event USING (run_id, seq);

COMMENT ON VIEW ledger.human_decisions IS 'One row per decision by a person.';
COMMENT ON COLUMN ledger.human_decisions.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.human_decisions.round IS 'The round, counted from 1 within the run.';
COMMENT ON COLUMN ledger.human_decisions.decision IS 'accept, rework, review_again or reject.';
COMMENT ON COLUMN ledger.human_decisions.decided_by IS 'The person, as the caller named them.';
COMMENT ON COLUMN ledger.human_decisions.reason IS 'Their words. NULL after redaction.';
COMMENT ON COLUMN ledger.human_decisions.targets IS 'The tasks that they named for rework.';
COMMENT ON COLUMN ledger.human_decisions.artifact IS 'The version or digest under review. NULL if none was recorded.';
COMMENT ON COLUMN ledger.human_decisions.seq IS 'The position of its event in ledger.events.';
COMMENT ON COLUMN ledger.human_decisions.recorded_at IS 'When it was recorded, by the database''s clock.';
COMMENT ON COLUMN ledger.human_decisions.occurred_at IS 'When it happened, as its caller claims. Else recorded_at.';
COMMENT ON COLUMN ledger.human_decisions.sender IS
    'The name of the token by which it came. NULL if it came by a login to the database.';

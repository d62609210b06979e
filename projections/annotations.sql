-- events: run.annotated
-- after: safe_casts

CREATE TABLE IF NOT EXISTS ledger_private.annotations (
    run_id text COLLATE "C", seq integer, recorded_at timestamptz, round integer, verdict text, annotated_by text,
    incident text, occurred_at timestamptz,
    PRIMARY KEY (run_id, seq)
);

CREATE OR REPLACE VIEW ledger_private.annotations_source AS
SELECT run_id, seq, recorded_at, (fact -> 'round')::integer AS round, fact ->> 'verdict' AS verdict,
       fact ->> 'by' AS annotated_by, fact ->> 'incident' AS incident,
       coalesce(ledger_private.moment(fact ->> 'occurred_at'), recorded_at) AS occurred_at
FROM ledger.events, LATERAL (SELECT facts::jsonb AS fact OFFSET 0) AS parsed_once
WHERE type = 'run.annotated';

-- The verdict that turned out right for a round: the latest annotation that gave one.
CREATE OR REPLACE VIEW ledger_private.truths AS
SELECT DISTINCT ON (run_id, round) run_id, round, verdict AS truth, recorded_at, occurred_at
FROM ledger_private.annotations WHERE verdict IS NOT NULL ORDER BY run_id, round, seq DESC;

CREATE OR REPLACE VIEW ledger.annotations AS
SELECT run_id, round, verdict, event.prose ->> 'note' AS note, incident, annotated_by, seq, annotations.recorded_at,
       occurred_at, event.facts ->> 'sender' AS sender
FROM ledger_private.annotations LEFT JOIN ledger.events AS event USING (run_id, seq);

COMMENT ON VIEW ledger.annotations IS
    'One row per remark made in hindsight. For each round, the latest verdict counts as the truth in the figures.';
COMMENT ON COLUMN ledger.annotations.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.annotations.round IS 'The round that it is about.';
COMMENT ON COLUMN ledger.annotations.verdict IS 'The verdict that turned out right: pass or fail.';
COMMENT ON COLUMN ledger.annotations.note IS 'The remark. NULL after redaction.';
COMMENT ON COLUMN ledger.annotations.incident IS 'A link to the incident.';
COMMENT ON COLUMN ledger.annotations.annotated_by IS 'Who made it.';
COMMENT ON COLUMN ledger.annotations.seq IS 'The position of its event in ledger.events.';
COMMENT ON COLUMN ledger.annotations.recorded_at IS 'When it was recorded, by the database''s clock.';
COMMENT ON COLUMN ledger.annotations.occurred_at IS 'When it happened, as its caller claims. Else recorded_at.';
COMMENT ON COLUMN ledger.annotations.sender IS
    'The name of the token by which it came. NULL if it came by a login to the database.';

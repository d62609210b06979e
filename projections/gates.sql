-- events: gate.set

-- A gate's history is the stream of chr(31) and its name, and each event is a version.
CREATE TABLE IF NOT EXISTS ledger_private.gates (
    run_id text COLLATE "C", seq integer, recorded_at timestamptz, policy jsonb, set_by text, retire_earlier boolean,
    PRIMARY KEY (run_id, seq)
);

CREATE OR REPLACE VIEW ledger_private.gates_source AS
SELECT run_id, seq, recorded_at, fact -> 'policy' AS policy, fact ->> 'by' AS set_by,
       fact -> 'retire_earlier' = 'true' AS retire_earlier
FROM ledger.events, LATERAL (SELECT facts::jsonb AS fact OFFSET 0) AS parsed_once
WHERE type = 'gate.set' AND run_id ^@ chr(31);

CREATE OR REPLACE VIEW ledger.gates AS
SELECT substr(run_id, 2) AS name, seq AS version, seq = max(seq) OVER (PARTITION BY run_id) AS is_current,
       (seq < max(seq) FILTER (WHERE retire_earlier) OVER (PARTITION BY run_id)) IS true AS is_retired, policy, set_by,
       event.prose ->> 'reason' AS reason, retire_earlier, gates.recorded_at
FROM ledger_private.gates LEFT JOIN ledger.events AS event USING (run_id, seq);

COMMENT ON VIEW ledger.gates IS 'One row per version of a gate.';
COMMENT ON COLUMN ledger.gates.name IS 'The gate.';
COMMENT ON COLUMN ledger.gates.version IS 'Counted from 1.';
COMMENT ON COLUMN ledger.gates.is_current IS 'New runs open under this version.';
COMMENT ON COLUMN ledger.gates.is_retired IS 'A later version has retired it, so its acceptances no longer clear.';
COMMENT ON COLUMN ledger.gates.policy IS 'The whole policy.';
COMMENT ON COLUMN ledger.gates.set_by IS 'Who set it.';
COMMENT ON COLUMN ledger.gates.reason IS 'Their words.';
COMMENT ON COLUMN ledger.gates.retire_earlier IS 'It retired the versions before it.';
COMMENT ON COLUMN ledger.gates.recorded_at IS 'When it was recorded, by the database''s clock.';

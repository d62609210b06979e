-- events: round.opened round.closed deadline.passed human.decided
-- after: safe_casts artifact_keys

CREATE TABLE IF NOT EXISTS ledger_private.status_changes (
    run_id text COLLATE "C", seq integer, recorded_at timestamptz, round integer, status text, reason text,
    contested boolean, occurred_at timestamptz, gate text, artifact_key uuid, is_retry boolean,
    PRIMARY KEY (run_id, seq)
);
-- For finding the rounds that ended on one artifact.
CREATE INDEX IF NOT EXISTS acceptances_by_artifact ON ledger_private.status_changes (artifact_key)
INCLUDE (run_id, round, gate, recorded_at, occurred_at) WHERE status = 'accepted' AND artifact_key IS NOT NULL;
CREATE INDEX IF NOT EXISTS setbacks_by_artifact ON ledger_private.status_changes (artifact_key) INCLUDE (run_id, round)
WHERE status IN ('rework', 'human_review', 'failed') AND artifact_key IS NOT NULL;

CREATE OR REPLACE VIEW ledger_private.status_changes_source AS
SELECT run_id, seq, recorded_at, (fact -> 'round')::integer AS round, fact ->> 'status' AS status,
       fact ->> 'reason' AS reason, nullif(fact ? 'contested', false) AS contested,
       coalesce(ledger_private.moment(fact ->> 'occurred_at'), recorded_at) AS occurred_at,
       fact ->> 'gate' AS gate,
       CASE WHEN fact ? 'artifact' THEN ledger_private.artifact_key(fact ->> 'artifact', fact ->> 'gate', run_id) END
           AS artifact_key,
       nullif(fact ? 'retries', false) AS is_retry
FROM ledger.events, LATERAL (SELECT facts::jsonb AS fact OFFSET 0) AS parsed_once
WHERE type IN ('round.opened', 'round.closed', 'deadline.passed', 'human.decided')
  -- The first test spares most openings the parsing. A key can be spelt with escapes.
  AND (strpos(facts::text, '"status"') > 0 OR strpos(facts::text, '\u') > 0) AND fact ? 'status';

CREATE OR REPLACE VIEW ledger.status_changes AS
SELECT run_id, seq, round, status, reason, recorded_at, occurred_at FROM ledger_private.status_changes;

COMMENT ON VIEW ledger.status_changes IS
    'One row per change of a run''s status. Every run starts as reviewing, which has no row.';
COMMENT ON COLUMN ledger.status_changes.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.status_changes.seq IS 'The position of its event in ledger.events.';
COMMENT ON COLUMN ledger.status_changes.round IS 'The round, counted from 1 within the run.';
COMMENT ON COLUMN ledger.status_changes.status IS 'The new status.';
COMMENT ON COLUMN ledger.status_changes.reason IS 'Why. NULL for plain acceptance, plain rework and a new round.';
COMMENT ON COLUMN ledger.status_changes.recorded_at IS 'When it was recorded, by the database''s clock.';
COMMENT ON COLUMN ledger.status_changes.occurred_at IS 'When it happened, as its caller claims. Else recorded_at.';

-- events: check.recorded
-- after: safe_casts rounds

CREATE TABLE IF NOT EXISTS ledger_private.checks (
    run_id text COLLATE "C", seq integer, recorded_at timestamptz, round integer, criterion text, passed boolean,
    counted boolean, contested boolean, affected_tasks jsonb, occurred_at timestamptz,
    PRIMARY KEY (run_id, seq)
);
-- For the few that arrived after acceptance.
CREATE INDEX IF NOT EXISTS checks_contesting ON ledger_private.checks (run_id) WHERE contested;

CREATE OR REPLACE VIEW ledger_private.checks_source AS
SELECT run_id, seq, recorded_at, (fact -> 'round')::integer AS round, fact ->> 'criterion' AS criterion,
       (fact -> 'passed')::boolean AS passed, (fact -> 'counted')::boolean AS counted, fact ? 'contested' AS contested,
       fact -> 'affected_tasks' AS affected_tasks,
       coalesce(ledger_private.moment(fact ->> 'occurred_at'), recorded_at) AS occurred_at
FROM ledger.events, LATERAL (SELECT facts::jsonb AS fact OFFSET 0) AS parsed_once
WHERE type = 'check.recorded';

CREATE OR REPLACE VIEW ledger.checks AS
SELECT run_id, round, seq, criterion, passed, counted, event.prose ->> 'detail' AS detail,
       ARRAY(SELECT jsonb_array_elements_text(ledger_private.list(affected_tasks))) AS affected_tasks,
       (SELECT min(artifact) FROM ledger_private.rounds WHERE run_id = checks.run_id AND round = checks.round)
           AS artifact,
       checks.recorded_at, occurred_at, event.facts ->> 'sender' AS sender
FROM ledger_private.checks LEFT JOIN ledger.events AS event USING (run_id, seq);

COMMENT ON VIEW ledger.checks IS 'One row per result of a deterministic check.';
COMMENT ON COLUMN ledger.checks.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.checks.round IS 'The round, counted from 1 within the run.';
COMMENT ON COLUMN ledger.checks.seq IS 'The position of its event in ledger.events.';
COMMENT ON COLUMN ledger.checks.criterion IS 'What was checked.';
COMMENT ON COLUMN ledger.checks.passed IS 'Whether it held. One failure stands for its round, whatever passed later.';
COMMENT ON COLUMN ledger.checks.counted IS 'False if it came after its round had closed.';
COMMENT ON COLUMN ledger.checks.detail IS 'What the check found. NULL after redaction.';
COMMENT ON COLUMN ledger.checks.affected_tasks IS 'The tasks that a failure touches.';
COMMENT ON COLUMN ledger.checks.artifact IS 'The artifact that its round was opened with.';
COMMENT ON COLUMN ledger.checks.recorded_at IS 'When it was recorded, by the database''s clock.';
COMMENT ON COLUMN ledger.checks.occurred_at IS 'When it happened, as its caller claims. Else recorded_at.';
COMMENT ON COLUMN ledger.checks.sender IS
    'The name of the token by which it came. NULL if it came by a login to the database.';

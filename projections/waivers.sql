-- events: exception.waived
-- after: safe_casts

CREATE TABLE IF NOT EXISTS ledger_private.waivers (
    run_id text COLLATE "C", seq integer, recorded_at timestamptz, exception_id text, person text, waived_by text[],
    occurred_at timestamptz,
    PRIMARY KEY (run_id, seq)
);

CREATE OR REPLACE VIEW ledger_private.waivers_source AS
SELECT run_id, seq, recorded_at, fact ->> 'exception_id' AS exception_id, fact ->> 'by' AS person,
       nullif(ARRAY(SELECT jsonb_array_elements_text(ledger_private.list(fact -> 'waived_by'))), '{}') AS waived_by,
       coalesce(ledger_private.moment(fact ->> 'occurred_at'), recorded_at) AS occurred_at
FROM ledger.events, LATERAL (SELECT facts::jsonb AS fact OFFSET 0) AS parsed_once
WHERE type = 'exception.waived';

CREATE OR REPLACE VIEW ledger.waivers AS
SELECT run_id, exception_id, person, event.prose ->> 'reason' AS reason, waived_by IS NOT NULL AS is_enough, seq,
       waivers.recorded_at, occurred_at, event.facts ->> 'sender' AS sender
FROM ledger_private.waivers LEFT JOIN ledger.events AS event USING (run_id, seq);

COMMENT ON VIEW ledger.waivers IS 'One row each time that a person waived an exception.';
COMMENT ON COLUMN ledger.waivers.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.waivers.exception_id IS 'The id in ledger.acceptance_exceptions.';
COMMENT ON COLUMN ledger.waivers.person IS 'Who waived it.';
COMMENT ON COLUMN ledger.waivers.reason IS 'Their words. NULL after redaction.';
COMMENT ON COLUMN ledger.waivers.is_enough IS 'With this one, as many people have waived it as the policy asks for.';
COMMENT ON COLUMN ledger.waivers.seq IS 'The position of its event in ledger.events.';
COMMENT ON COLUMN ledger.waivers.recorded_at IS 'When it was recorded, by the database''s clock.';
COMMENT ON COLUMN ledger.waivers.occurred_at IS 'When it happened, as its caller claims. Else recorded_at.';
COMMENT ON COLUMN ledger.waivers.sender IS
    'The name of the token by which it came. NULL if it came by a login to the database.';

-- events: review.errored

CREATE TABLE IF NOT EXISTS ledger_private.review_errors (
    run_id text COLLATE "C", seq integer, recorded_at timestamptz, round integer, reviewer_agent_id text COLLATE "C",
    uncounted_reason text,
    PRIMARY KEY (run_id, seq)
);

CREATE OR REPLACE VIEW ledger_private.review_errors_source AS
SELECT run_id, seq, recorded_at, (fact -> 'round')::integer AS round,
       (fact ->> 'reviewer_agent_id') COLLATE "C" AS reviewer_agent_id, fact ->> 'uncounted_reason' AS uncounted_reason
FROM ledger.events, LATERAL (SELECT facts::jsonb AS fact OFFSET 0) AS parsed_once
WHERE type = 'review.errored';

CREATE OR REPLACE VIEW ledger.review_errors AS
SELECT run_id, round, seq, reviewer_agent_id, event.prose ->> 'error' AS error, uncounted_reason,
       review_errors.recorded_at
FROM ledger_private.review_errors LEFT JOIN ledger.events AS event USING (run_id, seq);

COMMENT ON VIEW ledger.review_errors IS
    'One row per time-out or unreadable answer. It answers for a seat and is never a vote.';
COMMENT ON COLUMN ledger.review_errors.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.review_errors.round IS 'The round, counted from 1 within the run.';
COMMENT ON COLUMN ledger.review_errors.seq IS 'The position of its event in ledger.events.';
COMMENT ON COLUMN ledger.review_errors.reviewer_agent_id IS 'The reviewer.';
COMMENT ON COLUMN ledger.review_errors.error IS 'What went wrong. NULL after redaction.';
COMMENT ON COLUMN ledger.review_errors.uncounted_reason IS
    'Why it did not answer for a seat, if it did not. The reasons are those of reviews.';
COMMENT ON COLUMN ledger.review_errors.recorded_at IS 'When it was recorded, by the database''s clock.';

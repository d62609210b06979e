-- events: review.errored
-- after: safe_casts

CREATE TABLE IF NOT EXISTS ledger_private.review_errors (
    run_id text COLLATE "C", seq integer, recorded_at timestamptz, round integer, reviewer_agent_id text COLLATE "C",
    uncounted_reason text, attempt integer, final boolean, tokens numeric, cost numeric, seconds numeric,
    occurred_at timestamptz,
    PRIMARY KEY (run_id, seq)
);

CREATE OR REPLACE VIEW ledger_private.review_errors_source AS
SELECT run_id, seq, recorded_at, (fact -> 'round')::integer AS round,
       (fact ->> 'reviewer_agent_id') COLLATE "C" AS reviewer_agent_id, fact ->> 'uncounted_reason' AS uncounted_reason,
       CASE WHEN fact -> 'attempt' BETWEEN '1' AND '1e9' THEN (fact -> 'attempt')::integer ELSE 1 END AS attempt,
       fact -> 'final' IS DISTINCT FROM 'false' AS final, ledger_private.amount(fact -> 'tokens') AS tokens,
       ledger_private.amount(fact -> 'cost') AS cost, ledger_private.amount(fact -> 'seconds') AS seconds,
       coalesce(ledger_private.moment(fact ->> 'occurred_at'), recorded_at) AS occurred_at
FROM ledger.events, LATERAL (SELECT facts::jsonb AS fact OFFSET 0) AS parsed_once
WHERE type = 'review.errored';

CREATE OR REPLACE VIEW ledger.review_errors AS
SELECT run_id, round, seq, reviewer_agent_id, event.prose ->> 'error' AS error, uncounted_reason,
       review_errors.recorded_at, attempt, final, tokens::bigint, cost, seconds, occurred_at, event.facts ->> 'sender' AS sender
FROM ledger_private.review_errors LEFT JOIN ledger.events AS event USING (run_id, seq);

COMMENT ON VIEW ledger.review_errors IS
    'One row per failed try, such as a time-out or an unreadable answer. It is never a vote.';
COMMENT ON COLUMN ledger.review_errors.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.review_errors.round IS 'The round, counted from 1 within the run.';
COMMENT ON COLUMN ledger.review_errors.seq IS 'The position of its event in ledger.events.';
COMMENT ON COLUMN ledger.review_errors.reviewer_agent_id IS 'The reviewer.';
COMMENT ON COLUMN ledger.review_errors.error IS 'What went wrong. NULL after redaction.';
COMMENT ON COLUMN ledger.review_errors.uncounted_reason IS
    'Why it did not answer for a seat, if it did not. The reasons are those of reviews, and not_final.';
COMMENT ON COLUMN ledger.review_errors.recorded_at IS 'When it was recorded, by the database''s clock.';
COMMENT ON COLUMN ledger.review_errors.occurred_at IS 'When it happened, as its caller claims. Else recorded_at.';
COMMENT ON COLUMN ledger.review_errors.attempt IS 'Which of the reviewer''s tries in this round it was, from 1.';
COMMENT ON COLUMN ledger.review_errors.final IS 'Whether it was the last try. Only that answers for the seat.';
COMMENT ON COLUMN ledger.review_errors.tokens IS 'The tokens that the call used. NULL if unstated.';
COMMENT ON COLUMN ledger.review_errors.cost IS 'What the call cost, in the caller''s currency. NULL if unstated.';
COMMENT ON COLUMN ledger.review_errors.seconds IS 'How long the call took. NULL if unstated.';
COMMENT ON COLUMN ledger.review_errors.sender IS
    'The name of the token by which it came. NULL if it came by a login to the database.';

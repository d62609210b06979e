-- events: exception.raised exception.withdrawn
-- after: safe_casts runs status_changes releases

-- Each change to an exception, as the rules decided it. It has the times of the event with which it arose, its `cause`.
CREATE TABLE IF NOT EXISTS ledger_private.exceptions (
    run_id text COLLATE "C", seq integer, id text, is_raised boolean, follows boolean, kind text, round integer,
    accepted_round integer, cause integer, detail text, blocks boolean, listed_until text, recorded_at timestamptz,
    occurred_at timestamptz,
    PRIMARY KEY (run_id, seq, id)
);
-- For the few that withdraw or restate an earlier one.
CREATE INDEX IF NOT EXISTS exceptions_that_follow ON ledger_private.exceptions (run_id, id) WHERE follows;

CREATE OR REPLACE VIEW ledger_private.exceptions_source AS
SELECT change.run_id, change.seq, fact ->> 'id' AS id, change.type = 'exception.raised' AS is_raised,
       change.type = 'exception.withdrawn' OR fact ? 'restated' AS follows,
       coalesce(fact ->> 'kind', 'damaged') AS kind,  -- Only a forged one lacks that, or its detail.
       (fact -> 'round')::integer AS round, (fact -> 'accepted_round')::integer AS accepted_round,
       (fact -> 'cause')::integer AS cause, coalesce(fact ->> 'detail', '') AS detail,
       (fact -> 'blocks')::boolean AS blocks,
       fact ->> 'listed_until' AS listed_until, arose.recorded_at,
       coalesce(ledger_private.moment(arose.facts ->> 'occurred_at'), arose.recorded_at) AS occurred_at
FROM (
    SELECT run_id, seq, type, facts FROM ledger.events
    UNION ALL
    SELECT run_id, seq, type, facts FROM ledger_private.implied_events
) AS change
CROSS JOIN LATERAL (SELECT change.facts::jsonb AS fact OFFSET 0) AS parsed_once
LEFT JOIN ledger.events AS arose ON arose.run_id = change.run_id AND arose.seq = (fact -> 'cause')::integer
WHERE change.type IN ('exception.raised', 'exception.withdrawn');  -- Within the union, this would keep a join from its index.

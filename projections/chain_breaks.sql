-- after: safe_casts

-- A deliberate second copy of the chain check in `review-ledger verify`, for auditors who have only SQL.
CREATE OR REPLACE VIEW ledger.chain_breaks AS
WITH links AS (
    -- A join, not a window: only so can PostgreSQL share the hashing among its workers.
    SELECT event.run_id, event.seq, event.recorded_at, event.facts,
           CASE WHEN event.seq <> 1 AND previous.hash IS NULL THEN 'gap'
                WHEN event.hash <> ledger_private.event_hash(
                    previous.hash, event.run_id, event.seq, event.type, event.version,
                    ledger_private.micros(event.recorded_at), event.prose_digest, event.facts::text
                ) THEN 'hash'
                WHEN event.prose IS NOT NULL THEN
                    CASE WHEN ledger_private.digest(event.prose::text) IS DISTINCT FROM event.prose_digest
                        THEN 'prose_altered'
                    END
                WHEN event.prose_digest IS NOT NULL THEN 'prose_missing'
           END AS problem
    FROM ledger.events AS event
    LEFT JOIN ledger.events AS previous ON previous.run_id = event.run_id AND previous.seq = event.seq::bigint - 1
)
-- The few that pass are gathered by run, so that each run's redaction is looked up once.
SELECT run_id, seq, problem, recorded_at, coalesce(ledger_private.moment(claim), recorded_at) AS occurred_at
FROM (
    SELECT run_id, array_agg(seq) AS seqs, array_agg(problem) AS problems, array_agg(recorded_at) AS times,
           -- Read as text, since altered facts may be JSON that PostgreSQL cannot take apart.
           array_agg(substring(facts::text FROM '"occurred_at":"([^"]*)')) AS claims,
           (SELECT max(seq) FROM ledger.events WHERE run_id = links.run_id AND type = 'text.redacted') AS redacted_at
    FROM links WHERE problem IN ('gap', 'hash', 'prose_altered', 'prose_missing') GROUP BY run_id
) AS runs, unnest(seqs, problems, times, claims) AS broken (seq, problem, recorded_at, claim)
WHERE (problem = 'prose_missing' AND seq < redacted_at) IS NOT true;

COMMENT ON VIEW ledger.chain_breaks IS
    'Events that break their run''s hash chain. A removed tail or run shows only against a checkpoint.';
COMMENT ON COLUMN ledger.chain_breaks.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.chain_breaks.seq IS 'The event at which the chain breaks.';
COMMENT ON COLUMN ledger.chain_breaks.problem IS
    'gap (events before it are missing), hash, prose_altered, or prose_missing (gone without a redaction).';
COMMENT ON COLUMN ledger.chain_breaks.recorded_at IS 'When it was recorded, by the database''s clock.';
COMMENT ON COLUMN ledger.chain_breaks.occurred_at IS 'When it happened, as its caller claims. Else recorded_at.';

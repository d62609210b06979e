-- A deliberate second copy of the chain check in `review-ledger verify`, for auditors who have only SQL.
CREATE OR REPLACE VIEW ledger.chain_breaks AS
SELECT run_id, seq, problem, recorded_at
FROM (
    SELECT run_id, seq, recorded_at,
           CASE WHEN seq <> coalesce(lag(seq) OVER stream, 0) + 1 THEN 'gap'
                WHEN hash <> ledger_private.event_hash(
                    lag(hash) OVER stream, run_id, seq, type, version, micros, prose_digest, facts
                ) THEN 'hash'
                WHEN prose_altered THEN 'prose_altered'
                WHEN prose_gone AND (
                    SELECT count(*) = 0 FROM ledger.events
                    WHERE run_id = checked.run_id AND seq > checked.seq AND type = 'text.redacted'
                ) THEN 'prose_missing'
           END AS problem
    FROM (
        SELECT run_id, seq, type, version, recorded_at, ledger_private.micros(recorded_at) AS micros,
               facts::text AS facts, prose_digest, hash, prose IS NULL AND prose_digest IS NOT NULL AS prose_gone,
               prose IS NOT NULL AND ledger_private.digest(prose::text) IS DISTINCT FROM prose_digest AS prose_altered
        FROM ledger.events
    ) AS checked
    WINDOW stream AS (PARTITION BY run_id ORDER BY seq)
) AS links
WHERE problem IS NOT NULL;

COMMENT ON VIEW ledger.chain_breaks IS
    'Events that break their run''s hash chain. A removed tail or run shows only against a checkpoint.';
COMMENT ON COLUMN ledger.chain_breaks.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.chain_breaks.seq IS 'The event at which the chain breaks.';
COMMENT ON COLUMN ledger.chain_breaks.problem IS
    'gap (events before it are missing), hash, prose_altered, or prose_missing (gone without a redaction).';
COMMENT ON COLUMN ledger.chain_breaks.recorded_at IS 'When it was recorded, by the database''s clock.';

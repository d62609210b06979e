CREATE SCHEMA ledger;
COMMENT ON SCHEMA ledger IS 'review-ledger: reviews, disagreements and rework. Every view and column has a comment.';

-- Ids sort by bytes, so that the key survives a move to a machine with another locale.
CREATE TABLE ledger.events (
    run_id text COLLATE "C" NOT NULL,
    seq integer NOT NULL,
    type text NOT NULL,
    version integer NOT NULL,
    recorded_at timestamptz NOT NULL,
    facts json NOT NULL,
    prose json,
    prose_digest bytea,
    hash bytea NOT NULL,
    PRIMARY KEY (run_id, seq)
);

COMMENT ON TABLE ledger.events IS 'The record: one append-only, hash-chained stream per run. Every view derives from it.';
COMMENT ON COLUMN ledger.events.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.events.seq IS 'The position in the run, from 1, without gaps.';
COMMENT ON COLUMN ledger.events.type IS 'What happened, such as review.submitted.';
COMMENT ON COLUMN ledger.events.version IS 'The version of the format of this type of event.';
COMMENT ON COLUMN ledger.events.recorded_at IS 'When it was appended, by the database''s clock.';
COMMENT ON COLUMN ledger.events.facts IS 'Everything but free text. Outcomes depend on this alone.';
COMMENT ON COLUMN ledger.events.prose IS 'Free text and a random salt. NULL if there was none, or after redaction.';
COMMENT ON COLUMN ledger.events.prose_digest IS 'SHA-256 of the prose as written. It survives redaction.';
COMMENT ON COLUMN ledger.events.hash IS 'SHA-256 of this event and the hash before it.';

CREATE FUNCTION ledger_private.micros(moment timestamptz) RETURNS bigint
LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE WHEN isfinite(moment) THEN (extract(epoch FROM moment) * 1000000)::bigint ELSE 0 END;

CREATE FUNCTION ledger_private.digest(content text) RETURNS bytea
LANGUAGE sql STABLE PARALLEL SAFE
RETURN sha256(convert_to(content, 'UTF8'));

CREATE FUNCTION ledger_private.event_hash(
    previous bytea, run_id text, seq integer, type text, version integer, micros bigint, prose_digest bytea, facts text
) RETURNS bytea
LANGUAGE sql STABLE PARALLEL SAFE
RETURN ledger_private.digest(concat_ws(
    E'\n', coalesce(encode(previous, 'hex'), ''), run_id, seq, type, version, micros,
    coalesce(encode(prose_digest, 'hex'), ''), facts
));

-- The projection files that are installed. A changed one is not `filled` until its rebuild has finished.
CREATE TABLE ledger_private.projection_files (name text PRIMARY KEY, digest text NOT NULL, filled boolean NOT NULL);

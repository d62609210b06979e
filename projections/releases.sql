-- events: run.released
-- after: safe_casts

CREATE TABLE IF NOT EXISTS ledger_private.releases (
    run_id text COLLATE "C", seq integer, recorded_at timestamptz, round integer, artifact text, approved boolean,
    accepted_artifact text, matches_accepted boolean, released_by text, occurred_at timestamptz,
    known_as jsonb,
    PRIMARY KEY (run_id, seq)
);
-- For explaining an artifact.
CREATE INDEX IF NOT EXISTS releases_by_artifact ON ledger_private.releases (artifact);
CREATE INDEX IF NOT EXISTS releases_by_other_name ON ledger_private.releases USING gin (known_as) WHERE known_as IS NOT NULL;

CREATE OR REPLACE VIEW ledger_private.releases_source AS
SELECT run_id, seq, recorded_at, (fact -> 'round')::integer AS round, fact ->> 'artifact' AS artifact,
       (fact -> 'approved')::boolean AS approved, fact ->> 'accepted_artifact' AS accepted_artifact,
       (fact -> 'matches_accepted')::boolean AS matches_accepted, fact ->> 'by' AS released_by,
       coalesce(ledger_private.moment(fact ->> 'occurred_at'), recorded_at) AS occurred_at,
       ledger_private.list(fact -> 'known_as') AS known_as
FROM ledger.events, LATERAL (SELECT facts::jsonb AS fact OFFSET 0) AS parsed_once
WHERE type = 'run.released';

CREATE OR REPLACE VIEW ledger.releases AS
SELECT run_id, round, artifact, approved, accepted_artifact, matches_accepted, released_by,
       event.prose ->> 'note' AS note, seq, releases.recorded_at, occurred_at, event.facts ->> 'sender' AS sender,
       ARRAY(SELECT jsonb_array_elements_text(known_as)) AS known_as
FROM ledger_private.releases LEFT JOIN ledger.events AS event USING (run_id, seq);

COMMENT ON VIEW ledger.releases IS 'One row per thing that shipped, approved or not.';
COMMENT ON COLUMN ledger.releases.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.releases.round IS 'The round that it is judged by: the one that accepted it, or else the latest.';
COMMENT ON COLUMN ledger.releases.artifact IS 'What shipped.';
COMMENT ON COLUMN ledger.releases.approved IS 'That round had accepted when it shipped, and no label had revoked that.';
COMMENT ON COLUMN ledger.releases.accepted_artifact IS 'What had been accepted.';
COMMENT ON COLUMN ledger.releases.matches_accepted IS
    'What shipped is what had been accepted. NULL if the accepted round recorded no artifact.';
COMMENT ON COLUMN ledger.releases.released_by IS 'Who shipped it.';
COMMENT ON COLUMN ledger.releases.note IS 'The caller''s words. NULL after redaction.';
COMMENT ON COLUMN ledger.releases.seq IS 'The position of its event in ledger.events.';
COMMENT ON COLUMN ledger.releases.recorded_at IS 'When it was recorded, by the database''s clock.';
COMMENT ON COLUMN ledger.releases.occurred_at IS 'When it happened, as its caller claims. Else recorded_at.';
COMMENT ON COLUMN ledger.releases.sender IS
    'The name of the token by which it came. NULL if it came by a login to the database.';
COMMENT ON COLUMN ledger.releases.known_as IS
    'Other names of what shipped, such as a merge commit or an image''s digest.';

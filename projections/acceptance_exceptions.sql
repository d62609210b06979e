-- after: exceptions rejections waivers releases status_changes

-- Every exception that stands. A revision withdraws none. But once a later round has come to the status
-- `listed_until`, an acceptance on which nothing shipped is of no interest to an auditor.
CREATE OR REPLACE VIEW ledger_private.standing_exceptions AS
WITH waiver AS (  -- As a subquery, Citus could not join it.
    SELECT DISTINCT ON (run_id, exception_id) run_id, exception_id, waived_by FROM ledger_private.waivers
    ORDER BY run_id, exception_id, seq DESC
)
SELECT standing.run_id, id, kind, round, accepted_round, cause, detail, recorded_at, occurred_at, is_listed,
       blocks AND waived_by IS NULL AS blocks, waived_by
FROM (
    SELECT run_id, id, kind, round, accepted_round, cause, detail, blocks, recorded_at, occurred_at,
           listed_until IS NULL
           OR (SELECT count(*) = 0 FROM ledger_private.status_changes
               WHERE run_id = raised.run_id AND round > raised.accepted_round AND status = raised.listed_until)
           OR (SELECT count(*) > 0 FROM ledger_private.releases
               WHERE run_id = raised.run_id AND round = raised.accepted_round AND approved) AS is_listed
    FROM ledger_private.exceptions AS raised
    WHERE is_raised AND NOT EXISTS (
        SELECT FROM ledger_private.exceptions WHERE follows AND run_id = raised.run_id AND id = raised.id AND seq > raised.seq
    )
    UNION ALL
    SELECT found.run_id, id, 'rejected_elsewhere', round, round, NULL, detail, true, found.recorded_at, found.occurred_at,
           found.gate IS NOT NULL
           OR (SELECT count(*) = 0 FROM ledger_private.status_changes
               WHERE run_id = run.run_id AND round > found.round AND status = 'accepted')
           OR (SELECT count(*) > 0 FROM ledger_private.releases WHERE run_id = run.run_id AND round = found.round AND approved)
    FROM ledger_private.rejections AS found JOIN ledger_private.runs AS run USING (run_id)
) AS standing
LEFT JOIN waiver ON waiver.run_id = standing.run_id AND waiver.exception_id = standing.id;

CREATE OR REPLACE VIEW ledger.acceptance_exceptions AS
SELECT run_id, kind, round, detail, recorded_at, occurred_at, id, blocks, waived_by
FROM ledger_private.standing_exceptions WHERE is_listed;

-- Schema 0002 worked the exceptions out from these.
DROP VIEW IF EXISTS ledger_private.unanswered_objections, ledger_private.settled_reviews, ledger_private.words,
    ledger_private.acceptances;

-- Each listed exception, once for each release that it counts against, or once with none.
CREATE OR REPLACE VIEW ledger_private.exceptions_with_releases AS
SELECT exception.*, release.seq AS release_seq, release.artifact AS released, release.recorded_at AS release_recorded_at,
       release.occurred_at AS released_at
FROM ledger_private.standing_exceptions AS exception
LEFT JOIN ledger_private.releases AS release
    ON release.run_id = exception.run_id AND (release.round = exception.accepted_round OR release.seq = exception.cause)
WHERE is_listed;

CREATE OR REPLACE VIEW ledger.release_exceptions AS
SELECT run_id, release_seq AS seq, released AS artifact, id, kind, detail, blocks, waived_by,
       release_recorded_at AS recorded_at, released_at AS occurred_at
FROM ledger_private.exceptions_with_releases WHERE release_seq IS NOT NULL;

-- Most acceptances of a learned policy are `outweighed`, so that alone is counted, and spoils no release.
CREATE OR REPLACE VIEW ledger_private.judged_releases AS
SELECT run_id, occurred_at,
       CASE WHEN spoilt.seq IS NOT NULL THEN 'unclean' WHEN matches_accepted THEN 'clean' ELSE 'unmatched' END AS standing
FROM ledger_private.releases
LEFT JOIN (SELECT DISTINCT run_id, seq FROM ledger.release_exceptions WHERE kind <> 'outweighed') AS spoilt USING (run_id, seq);

COMMENT ON VIEW ledger.acceptance_exceptions IS
    'One row per way in which a run was accepted or shipped without clean approval.';
COMMENT ON COLUMN ledger.acceptance_exceptions.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.acceptance_exceptions.kind IS
    'One of the kinds on the page of the rules, such as contested or released_unapproved.';
COMMENT ON COLUMN ledger.acceptance_exceptions.round IS
    'The round that it is about: for an objection in this run, that objection''s.';
COMMENT ON COLUMN ledger.acceptance_exceptions.detail IS 'The particulars, in a few words.';
COMMENT ON COLUMN ledger.acceptance_exceptions.recorded_at IS 'When the exception arose, by the database''s clock.';
COMMENT ON COLUMN ledger.acceptance_exceptions.occurred_at IS 'When it happened, as its caller claims. Else recorded_at.';
COMMENT ON COLUMN ledger.acceptance_exceptions.id IS 'What waive takes. It is unique within the run, and never changes.';
COMMENT ON COLUMN ledger.acceptance_exceptions.blocks IS 'It stands in the way of a release. False once it is waived.';
COMMENT ON COLUMN ledger.acceptance_exceptions.waived_by IS 'The people who waived it. NULL until they are enough.';

COMMENT ON VIEW ledger.release_exceptions IS
    'One row per release and exception: its own, and those of the acceptance that it shipped on.';
COMMENT ON COLUMN ledger.release_exceptions.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.release_exceptions.seq IS 'The position of the release in ledger.events.';
COMMENT ON COLUMN ledger.release_exceptions.artifact IS 'What shipped.';
COMMENT ON COLUMN ledger.release_exceptions.id IS 'The id in ledger.acceptance_exceptions.';
COMMENT ON COLUMN ledger.release_exceptions.kind IS 'The kind of the exception.';
COMMENT ON COLUMN ledger.release_exceptions.detail IS 'Its particulars, in a few words.';
COMMENT ON COLUMN ledger.release_exceptions.blocks IS 'It stands in the way of a release now.';
COMMENT ON COLUMN ledger.release_exceptions.waived_by IS 'The people who waived it. NULL until they are enough.';
COMMENT ON COLUMN ledger.release_exceptions.recorded_at IS 'When the release was recorded, by the database''s clock.';
COMMENT ON COLUMN ledger.release_exceptions.occurred_at IS 'When it shipped, as its caller claims. Else recorded_at.';

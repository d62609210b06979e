-- after: reviews verdicts

CREATE OR REPLACE VIEW ledger_private.issue_mentions AS
SELECT run_id, round, seq, reviewer_agent_id, recorded_at, place::integer - 1 AS place,
       findings -> 'issue_ids' ->> (place::integer - 1) AS issue_id, issue,
       uncounted_reason IS NULL AND (
           SELECT count(*) = 0 FROM ledger_private.reviews
           WHERE run_id = review.run_id AND replaces = review.seq AND replaces IS NOT NULL
       ) AS counted
FROM ledger_private.reviews AS review, jsonb_array_elements(findings -> 'issues') WITH ORDINALITY AS listed (issue, place)
WHERE findings ? 'issues';

CREATE OR REPLACE VIEW ledger.issue_mentions AS
SELECT run_id, round, seq, issue_id, reviewer_agent_id, counted, issue ->> 'criterion' AS criterion,
       event.prose -> 'issues' -> place ->> 'subject' AS subject, issue ->> 'severity' AS severity,
       (issue -> 'blocking')::boolean AS blocking,
       issue ->> 'task_id' AS task_id, event.prose -> 'issues' -> place ->> 'requested_change' AS requested_change,
       issue_mentions.recorded_at
FROM ledger_private.issue_mentions LEFT JOIN ledger.events AS event USING (run_id, seq);

COMMENT ON VIEW ledger.issue_mentions IS 'One row each time that a review raised or restated an issue.';
COMMENT ON COLUMN ledger.issue_mentions.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.issue_mentions.round IS 'The round, counted from 1 within the run.';
COMMENT ON COLUMN ledger.issue_mentions.seq IS 'The position of its event in ledger.events.';
COMMENT ON COLUMN ledger.issue_mentions.issue_id IS 'The issue, across the rounds of its run.';
COMMENT ON COLUMN ledger.issue_mentions.reviewer_agent_id IS 'The reviewer.';
COMMENT ON COLUMN ledger.issue_mentions.counted IS 'Whether the review stands as a vote.';
COMMENT ON COLUMN ledger.issue_mentions.criterion IS 'The rule that was broken.';
COMMENT ON COLUMN ledger.issue_mentions.subject IS 'The claim or the part of the artifact. NULL after redaction.';
COMMENT ON COLUMN ledger.issue_mentions.severity IS 'In the reviewer''s own terms.';
COMMENT ON COLUMN ledger.issue_mentions.blocking IS 'Whether this review meant it to stop acceptance.';
COMMENT ON COLUMN ledger.issue_mentions.task_id IS 'The task that it belongs to.';
COMMENT ON COLUMN ledger.issue_mentions.requested_change IS 'What the reviewer asked for. NULL after redaction.';
COMMENT ON COLUMN ledger.issue_mentions.recorded_at IS 'When it was recorded, by the database''s clock.';

CREATE OR REPLACE VIEW ledger.issues AS
SELECT run_id, issue_id, issue ->> 'criterion' AS criterion,
       (SELECT prose -> 'issues' -> place ->> 'subject' FROM ledger.events
        WHERE run_id = stated.run_id AND seq = stated.seq) AS subject,
       CASE WHEN NOT counted THEN 'uncounted' WHEN resolved_round > last_round THEN 'resolved' ELSE 'open' END AS status,
       blocking, issue ->> 'severity' AS severity, issue ->> 'task_id' AS task_id,
       (SELECT prose -> 'issues' -> place ->> 'requested_change' FROM ledger.events
        WHERE run_id = stated.run_id AND seq = stated.seq) AS requested_change,
       raised_by, round, last_round, CASE WHEN resolved_round > last_round THEN resolved_round END AS resolved_round,
       recorded_at
FROM (
    -- One row per issue: its last statement. Counted reviews come first, and speak for it if there are any.
    SELECT DISTINCT ON (run_id, issue_id) run_id, issue_id, issue, seq, place, counted, round AS last_round,
           resolved_round,
           bool_or((issue -> 'blocking')::boolean) OVER (PARTITION BY run_id, issue_id, counted, round > resolved_round)
               AS blocking,
           first_value(reviewer_agent_id) OVER lineage AS raised_by, first_value(round) OVER lineage AS round,
           first_value(recorded_at) OVER lineage AS recorded_at
    FROM (
        SELECT *, (
            SELECT max(round) FROM ledger_private.verdicts
            WHERE run_id = mention.run_id AND details -> 'resolved_issue_ids' ? mention.issue_id AND mention.counted
        ) AS resolved_round
        FROM ledger_private.issue_mentions AS mention
    ) AS mentions
    WINDOW lineage AS (PARTITION BY run_id, issue_id, counted ORDER BY seq)
    ORDER BY run_id, issue_id, counted DESC, seq DESC, place DESC
) AS stated;

COMMENT ON VIEW ledger.issues IS 'One row per issue, as it was last stated, with what became of it.';
COMMENT ON COLUMN ledger.issues.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.issues.issue_id IS 'The issue, across the rounds of its run.';
COMMENT ON COLUMN ledger.issues.criterion IS 'The rule that was broken.';
COMMENT ON COLUMN ledger.issues.subject IS 'The claim or the part of the artifact. NULL after redaction.';
COMMENT ON COLUMN ledger.issues.status IS
    'open, resolved, or uncounted if only reviews that were not counted raised it.';
COMMENT ON COLUMN ledger.issues.blocking IS 'Whether any reviewer meant it to stop acceptance.';
COMMENT ON COLUMN ledger.issues.severity IS 'In the reviewer''s own terms.';
COMMENT ON COLUMN ledger.issues.task_id IS 'The task that it belongs to.';
COMMENT ON COLUMN ledger.issues.requested_change IS 'What the reviewer asked for. NULL after redaction.';
COMMENT ON COLUMN ledger.issues.raised_by IS 'The first reviewer who raised it.';
COMMENT ON COLUMN ledger.issues.round IS 'The round in which it was first raised.';
COMMENT ON COLUMN ledger.issues.last_round IS 'The round in which it was last stated.';
COMMENT ON COLUMN ledger.issues.resolved_round IS 'The round that resolved it. NULL unless it is resolved.';
COMMENT ON COLUMN ledger.issues.recorded_at IS 'When it was first raised.';

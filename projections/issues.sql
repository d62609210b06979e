-- after: safe_casts reviews verdicts runs

-- A review's three lists are walked side by side, once. Looking each issue up in them would be quadratic.
CREATE OR REPLACE VIEW ledger_private.stated_issues AS
SELECT review.run_id, round, review.seq, reviewer_agent_id, review.recorded_at, place, issue_id, counted,
       issue ->> 'criterion' AS criterion, issue ->> 'subject_digest' AS subject_digest, words ->> 'subject' AS subject,
       issue ->> 'severity' AS severity, issue -> 'blocking' = 'true' AS blocking, issue ->> 'task_id' AS task_id,
       words ->> 'requested_change' AS requested_change, review.occurred_at
FROM ledger_private.reviews AS review
LEFT JOIN ledger.events AS event ON event.run_id = review.run_id AND event.seq = review.seq,
LATERAL (
    SELECT review.uncounted_reason IS NULL AND count(*) = 0 AS counted FROM ledger_private.reviews
    WHERE run_id = review.run_id AND replaces = review.seq AND replaces IS NOT NULL
) AS standing,
ROWS FROM (
    jsonb_array_elements(ledger_private.list(findings -> 'issues')),
    jsonb_array_elements_text(ledger_private.list(findings -> 'issue_ids')),
    json_array_elements(ledger_private.list(event.prose -> 'issues'))
) WITH ORDINALITY AS listed (issue, issue_id, words, place)
WHERE findings ? 'issues' AND issue IS NOT NULL;

CREATE OR REPLACE VIEW ledger_private.resolutions AS
SELECT run_id, seq, round, issue_id
FROM ledger_private.verdicts, jsonb_array_elements_text(ledger_private.list(details -> 'resolved_issue_ids')) AS issue_id
WHERE details ? 'resolved_issue_ids';

CREATE OR REPLACE VIEW ledger.issue_mentions AS
SELECT run_id, round, seq, issue_id, reviewer_agent_id, counted, criterion, subject, severity, blocking, task_id,
       requested_change, recorded_at, occurred_at
FROM ledger_private.stated_issues;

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
COMMENT ON COLUMN ledger.issue_mentions.occurred_at IS 'When it happened, as its caller claims. Else recorded_at.';

CREATE OR REPLACE VIEW ledger.issues AS
SELECT run_id, issue_id, criterion, subject,
       CASE WHEN NOT counted THEN 'uncounted' WHEN resolved_round >= last_round THEN 'resolved' ELSE 'open' END AS status,
       blocking, severity, task_id, requested_change, raised_by, round, last_round,
       CASE WHEN resolved_round >= last_round THEN resolved_round END AS resolved_round, recorded_at, occurred_at
FROM (
    -- One row per issue. Counted reviews speak for it if there are any, and of those the ones since it was last resolved.
    SELECT DISTINCT ON (run_id, issue_id) run_id, issue_id, criterion, subject, severity, task_id, requested_change,
           counted, resolved_round, bool_or(blocking) OVER spell AS blocking, last_value(round) OVER lineage AS last_round,
           first_value(reviewer_agent_id) OVER lineage AS raised_by, first_value(round) OVER lineage AS round,
           first_value(recorded_at) OVER lineage AS recorded_at, first_value(occurred_at) OVER lineage AS occurred_at
    FROM (
        -- The resolutions are sorted in among the statements. A join could be planned as a nested loop.
        SELECT *, max(round) FILTER (WHERE place IS NULL) OVER (PARTITION BY run_id, issue_id, counted) AS resolved_round
        FROM (
            SELECT run_id, issue_id, counted, round, seq, place, reviewer_agent_id, recorded_at, criterion, subject,
                   severity, blocking, task_id, requested_change, occurred_at
            FROM ledger_private.stated_issues
            UNION ALL
            SELECT run_id, issue_id, true, round, seq, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
            FROM ledger_private.resolutions
        ) AS history
    ) AS mention
    WHERE place IS NOT NULL
    WINDOW lineage AS (
               PARTITION BY run_id, issue_id, counted ORDER BY seq ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
           ),
           spell AS (
               PARTITION BY run_id, issue_id, counted, mention.round > resolved_round ORDER BY seq
               ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
           )
    -- Under rules 2 it keeps its raiser's words.
    ORDER BY run_id, issue_id, counted DESC, mention.round > resolved_round DESC,
             reviewer_agent_id = first_value(reviewer_agent_id) OVER spell AND (
                 SELECT count(*) > 0 FROM ledger_private.runs WHERE run_id = mention.run_id AND rules_version >= 2
             ) DESC,
             seq DESC, place DESC
) AS stated;

DROP VIEW IF EXISTS ledger_private.issue_mentions;  -- Schema 0001 built the two views on this.

COMMENT ON VIEW ledger.issues IS
    'One row per issue, as its raiser last stated it (under rules 1, as anyone did), with what became of it.';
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
COMMENT ON COLUMN ledger.issues.occurred_at IS 'When it happened, as its caller claims. Else recorded_at.';

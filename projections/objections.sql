-- after: reviews checks status_changes releases issues

-- The acceptances that matter: a run's latest, and any that something shipped on before a revision followed.
CREATE OR REPLACE VIEW ledger_private.acceptances AS
SELECT run_id, round, seq, reason, recorded_at, occurred_at, unheard FROM ledger_private.status_changes AS accepted
WHERE status = 'accepted' AND NOT EXISTS (
    SELECT FROM ledger_private.status_changes AS later
    WHERE run_id = accepted.run_id AND seq > accepted.seq AND (
        SELECT count(*) = 0 FROM ledger_private.releases
        WHERE run_id = later.run_id AND round = accepted.round AND approved
    )
);

-- What each reviewer and each check said. An error, or a pass that was not counted, says nothing.
-- An objection is what rules 2 takes for one, whatever the rules of the run.
CREATE OR REPLACE VIEW ledger_private.words AS
SELECT run_id, seq, recorded_at, occurred_at, round, false AS is_check, reviewer_agent_id COLLATE "default" AS speaker,
       (verdict = 'fail' OR lists OR blocks) IS true AS objects,
       -- A fail that names a task, to which none of its issues can belong, is a veto of its own.
       blocks AND NOT lists AND (
           verdict = 'pass' OR NOT findings ? 'affected_tasks'
           OR findings @? '$.issues[*] ? (@.blocking == true && !exists(@.task_id))'
           OR jsonb_path_query_array(findings, '$.issues[*] ? (@.blocking == true).task_id')
               @> (findings -> 'affected_tasks')
       ) AS only_issues,
       uncounted_reason
FROM ledger_private.reviews, LATERAL (
    SELECT findings ?| '{failed_criteria,recommended_rework,missing_evidence_ids}' AS lists,
           findings @> '{"issues": [{"blocking": true}]}' AS blocks
) AS found
WHERE uncounted_reason IS NULL OR verdict = 'fail' OR lists OR blocks
UNION ALL
SELECT run_id, seq, recorded_at, occurred_at, round, true, criterion, NOT passed, false, CASE WHEN NOT counted THEN 'late' END
FROM ledger_private.checks WHERE counted OR NOT passed;

-- The reviews whose blocking issues were all resolved afterwards, with the round by which they were.
CREATE OR REPLACE VIEW ledger_private.settled_reviews AS
SELECT run_id, seq, max(resolved_round) AS resolved_round
FROM (
    SELECT run_id, seq, issue_id, blocking, round, min(round) FILTER (WHERE resolves) OVER since AS resolved_round,
           -- Under rules 1, one id can stand for several issues. Resolving it then shows nothing about any one of them.
           min(about) OVER issue < max(about) OVER issue OR count(*) OVER (PARTITION BY run_id, issue_id, seq) > 1
               AS is_shared
    FROM (
        SELECT run_id, issue_id, seq, round, blocking, false AS resolves,
               CASE WHEN (
                   SELECT count(*) = 0 FROM ledger_private.runs WHERE run_id = stated.run_id AND rules_version >= 2
               ) THEN concat_ws(' ', reviewer_agent_id, criterion, subject_digest)
               END AS about
        FROM ledger_private.stated_issues AS stated
        UNION ALL
        SELECT run_id, issue_id, seq, round, false, true, NULL FROM ledger_private.resolutions
    ) AS history
    WINDOW issue AS (PARTITION BY run_id, issue_id), since AS (issue ORDER BY seq DESC)
) AS issues
WHERE blocking GROUP BY run_id, seq
HAVING bool_and((resolved_round > round) IS true AND is_shared IS NOT true);

-- Each objection that was someone's last word, in a round before the accepted one. Each run is gone through once.
CREATE OR REPLACE VIEW ledger_private.unanswered_objections AS
SELECT accepted.run_id, word.round, is_check, speaker, accepted.recorded_at, accepted.occurred_at
FROM ledger_private.acceptances AS accepted, LATERAL (
    SELECT run_id, round, is_check, speaker
    FROM (
        SELECT DISTINCT ON (run_id, is_check, speaker) run_id, is_check, speaker, round, seq, objects, settled
        FROM (
            SELECT *, only_issues IS true AND seq = ANY (ARRAY(
                SELECT seq FROM ledger_private.settled_reviews
                WHERE run_id = accepted.run_id AND resolved_round <= accepted.round
            )) AS settled
            FROM ledger_private.words WHERE run_id = accepted.run_id AND round <= accepted.round
        ) AS judged
        -- An uncounted review withdraws nothing, even once its own issues are resolved.
        WHERE uncounted_reason IS NULL OR NOT settled
        ORDER BY run_id, is_check, speaker, round DESC, seq DESC
    ) AS last_words
    WHERE objects AND NOT settled AND round < accepted.round AND seq < accepted.seq
    OFFSET 0
) AS word
-- Rules 2 names those who may be, which spares going through the other runs.
WHERE accepted.round > 1 AND (accepted.unheard OR NOT EXISTS (
    SELECT FROM ledger_private.runs WHERE run_id = accepted.run_id AND rules_version >= 2
));

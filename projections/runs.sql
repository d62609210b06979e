-- events: run.opened
-- after: safe_casts rounds reviews checks verdicts status_changes rework_counts

CREATE TABLE IF NOT EXISTS ledger_private.runs (
    run_id text COLLATE "C", seq integer, recorded_at timestamptz, method text, min_reviewers integer,
    deadline interval, total_tasks integer, weights jsonb, labels jsonb, rules_version integer, vetoes jsonb,
    occurred_at timestamptz, scorecard jsonb, scorecard_id text, spot_check boolean, gate text, gate_version integer,
    PRIMARY KEY (run_id)
);
CREATE INDEX IF NOT EXISTS runs_by_age ON ledger_private.runs (occurred_at, run_id);
CREATE INDEX IF NOT EXISTS runs_spot_checked ON ledger_private.runs (occurred_at, run_id) WHERE spot_check;

CREATE OR REPLACE VIEW ledger_private.runs_source AS
SELECT run_id, seq, recorded_at, fact #>> '{policy,method}' AS method,
       (fact #> '{policy,min_reviewers}')::integer AS min_reviewers,
       make_interval(secs => (fact #>> '{policy,deadline}')::double precision) AS deadline,
       (fact -> 'total_tasks')::integer AS total_tasks, nullif(fact #> '{policy,weights}', '{}') AS weights,
       fact -> 'labels' AS labels,
       CASE WHEN fact ->> 'rules_version' ~ '^[0-9]{1,9}$' THEN (fact ->> 'rules_version')::integer END AS rules_version,
       nullif(fact #> '{policy,vetoes}', 'null') AS vetoes,
       coalesce(ledger_private.moment(fact ->> 'occurred_at'), recorded_at) AS occurred_at, scorecard,
       left(md5(scorecard::text), 12) AS scorecard_id,
       -- NULL if it could not have been picked.
       CASE WHEN fact #> '{policy,spot_check}' > '0' THEN fact ? 'spot_check' END AS spot_check,
       fact ->> 'gate' AS gate, (fact -> 'gate_version')::integer AS gate_version
FROM ledger.events, LATERAL (SELECT facts::jsonb AS fact OFFSET 0) AS parsed_once,
     LATERAL (SELECT CASE WHEN fact #>> '{policy,method}' = 'learned' THEN fact #> '{policy,scorecard}' END AS scorecard) AS card
WHERE type = 'run.opened';

-- Each part is looked up by key, so one run, or a few, cost the same in a ledger of any size.
CREATE OR REPLACE VIEW ledger.runs AS
SELECT run.run_id, coalesce(latest.status, 'reviewing') AS status, latest.reason,
       latest.contested IS true
           OR (SELECT count(*) > 0 FROM ledger_private.reviews
               WHERE run_id = run.run_id AND contested AND seq > latest.seq)
           OR (SELECT count(*) > 0 FROM ledger_private.checks
               WHERE run_id = run.run_id AND contested AND seq > latest.seq)
           AS contested,
       opened.rounds, cost.total_tasks, cost.rework_count, cost.p_rework, 0 - 0.05 * cost.p_rework AS reward_term,
       greatest(opened.rounds, 1) AS round,
       coalesce(
           opened.artifact,
           (SELECT artifact FROM ledger_private.reviews
            WHERE run_id = run.run_id AND round = opened.rounds AND uncounted_reason IS NULL AND artifact IS NOT NULL
            ORDER BY seq LIMIT 1)
       ) AS artifact,
       run.recorded_at, coalesce(latest.recorded_at, run.recorded_at) AS status_since,
       CASE WHEN run.deadline BETWEEN '0' AND '36500 days' THEN run.deadline + coalesce(
           (SELECT recorded_at
            FROM (
                SELECT seq, recorded_at, reason, is_retry,
                       status = 'reviewing' AND lag(status = 'accepted' OR reason = 'approval_required')
                           OVER (PARTITION BY run_id ORDER BY seq) AS is_revision
                FROM ledger_private.status_changes WHERE run_id = run.run_id
            ) AS changes
            WHERE reason IN ('human_rework', 'human_review_again') OR is_revision OR is_retry ORDER BY seq DESC LIMIT 1),
           run.recorded_at
       ) END AS deadline_at,
       run.method, (event.facts -> 'policy')::jsonb AS policy, coalesce(run.labels, '{}') AS labels,
       event.facts ->> 'trace_id' AS trace_id, event.prose ->> 'objective' AS objective, run.rules_version,
       run.occurred_at, run.scorecard_id, run.spot_check IS true AS spot_check, event.facts ->> 'sender' AS sender,
       run.gate, run.gate_version
FROM ledger_private.runs AS run
LEFT JOIN ledger.events AS event USING (run_id, seq)
LEFT JOIN LATERAL (
    SELECT DISTINCT ON (run_id) run_id, seq, status, reason, contested, recorded_at FROM ledger_private.status_changes
    WHERE run_id = run.run_id ORDER BY run_id DESC, seq DESC
) AS latest ON latest.run_id = run.run_id
LEFT JOIN LATERAL (
    SELECT count(*)::integer AS rounds, (array_agg(artifact ORDER BY seq DESC))[1] AS artifact,
           coalesce(max(total_tasks), run.total_tasks) AS total_tasks
    FROM ledger_private.rounds WHERE run_id = run.run_id
) AS opened ON true
LEFT JOIN LATERAL (
    SELECT opened.total_tasks, count(*)::integer AS rework_count,
           CASE WHEN opened.total_tasks > 0
                 AND (SELECT count(*) > 0 FROM ledger_private.verdicts WHERE run_id = run.run_id)
               THEN count(*)::double precision / opened.total_tasks * 100
           END AS p_rework
    FROM ledger_private.rework_counts WHERE run_id = run.run_id
) AS cost ON true;

COMMENT ON VIEW ledger.runs IS 'One row per run, as it stands now.';
COMMENT ON COLUMN ledger.runs.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.runs.status IS 'reviewing, rework, accepted, human_review or failed.';
COMMENT ON COLUMN ledger.runs.reason IS
    'Why the run has this status. NULL for plain acceptance, plain rework and an open round.';
COMMENT ON COLUMN ledger.runs.contested IS 'It is accepted, and an objection was not counted.';
COMMENT ON COLUMN ledger.runs.rounds IS 'How many rounds were opened.';
COMMENT ON COLUMN ledger.runs.total_tasks IS 'How many tasks were declared.';
COMMENT ON COLUMN ledger.runs.rework_count IS 'ReworkCount: how many reworks were requested.';
COMMENT ON COLUMN ledger.runs.p_rework IS 'rework_count per 100 tasks. NULL with no declared task or no closed round.';
COMMENT ON COLUMN ledger.runs.reward_term IS '-0.05 times p_rework.';
COMMENT ON COLUMN ledger.runs.round IS 'The latest round.';
COMMENT ON COLUMN ledger.runs.artifact IS 'The artifact of the latest round. NULL if none was recorded.';
COMMENT ON COLUMN ledger.runs.recorded_at IS 'When the run was opened.';
COMMENT ON COLUMN ledger.runs.occurred_at IS 'When it happened, as its caller claims. Else recorded_at.';
COMMENT ON COLUMN ledger.runs.status_since IS 'When the status last changed.';
COMMENT ON COLUMN ledger.runs.deadline_at IS 'When the policy''s deadline ends, or ended. NULL without one.';
COMMENT ON COLUMN ledger.runs.method IS 'The policy''s way to count votes: majority, weighted, unanimous or learned.';
COMMENT ON COLUMN ledger.runs.policy IS 'The whole policy that the run was opened with.';
COMMENT ON COLUMN ledger.runs.labels IS 'The caller''s labels, as an object of texts.';
COMMENT ON COLUMN ledger.runs.trace_id IS 'The caller''s trace id.';
COMMENT ON COLUMN ledger.runs.objective IS 'What the run was for. NULL after redaction.';
COMMENT ON COLUMN ledger.runs.rules_version IS 'The version of the rules that decides it.';
COMMENT ON COLUMN ledger.runs.scorecard_id IS 'A digest of its scorecard, under a learned policy.';
COMMENT ON COLUMN ledger.runs.spot_check IS 'It was picked to hear its whole panel, and to be labelled.';
COMMENT ON COLUMN ledger.runs.sender IS
    'The name of the token by which it came. NULL if it came by a login to the database.';
COMMENT ON COLUMN ledger.runs.gate IS 'The gate that it opened under. NULL if none.';
COMMENT ON COLUMN ledger.runs.gate_version IS 'The version of that gate, which it keeps for life.';

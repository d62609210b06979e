-- after: safe_casts undecided runs rounds reviews review_errors rework_counts

CREATE OR REPLACE VIEW ledger.waiting_runs AS
SELECT undecided.run_id, run.round, run.status, run.reason,
       CASE run.status
           WHEN 'reviewing' THEN ARRAY(
               SELECT seat FROM ledger_private.rounds, jsonb_array_elements_text(ledger_private.list(panel)) AS seat
               WHERE run_id = undecided.run_id AND round = run.round
                 AND seat <> ALL (ARRAY(
                     SELECT reviewer_agent_id FROM ledger_private.reviews
                     WHERE run_id = undecided.run_id AND round = run.round AND uncounted_reason IS NULL))
                 AND seat <> ALL (ARRAY(
                     SELECT reviewer_agent_id FROM ledger_private.review_errors
                     WHERE run_id = undecided.run_id AND round = run.round AND uncounted_reason IS NULL)))
           WHEN 'rework' THEN ARRAY(
               SELECT DISTINCT agent_id FROM ledger_private.rework_counts
               WHERE run_id = undecided.run_id AND agent_id IS NOT NULL
                 AND seq > (SELECT max(seq) FROM ledger_private.status_changes WHERE run_id = undecided.run_id))
           ELSE '{}'
       END AS waiting_for,
       run.status_since AS since, run.deadline_at,
       coalesce(run.status <> 'human_review' AND run.deadline_at < statement_timestamp(), false) AS overdue
FROM ledger_private.undecided,
LATERAL (
    SELECT round, status, reason, status_since, deadline_at FROM ledger.runs WHERE run_id = undecided.run_id OFFSET 0
) AS run
WHERE run.status NOT IN ('accepted', 'failed');

COMMENT ON VIEW ledger.waiting_runs IS 'One row per run that is neither accepted nor failed.';
COMMENT ON COLUMN ledger.waiting_runs.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.waiting_runs.round IS 'The round, counted from 1 within the run.';
COMMENT ON COLUMN ledger.waiting_runs.status IS 'reviewing, rework or human_review.';
COMMENT ON COLUMN ledger.waiting_runs.reason IS 'Why a person is needed, in human_review.';
COMMENT ON COLUMN ledger.waiting_runs.waiting_for IS
    'The panel members yet to answer, or the agents of the tasks in rework. Empty when it waits for a person.';
COMMENT ON COLUMN ledger.waiting_runs.since IS 'When the status last changed.';
COMMENT ON COLUMN ledger.waiting_runs.deadline_at IS 'When the policy''s deadline ends. NULL without one.';
COMMENT ON COLUMN ledger.waiting_runs.overdue IS
    'The deadline has passed, and expire_overdue has not yet ended the run.';

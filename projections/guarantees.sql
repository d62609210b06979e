-- after: safe_casts runs verdicts annotations reviewer_stats

-- A spot check stands for an accepted round that was wrong, else its first accepted round, else its latest closed one.
CREATE OR REPLACE VIEW ledger.spot_checks AS
SELECT run.run_id, closed.round, closed.accepted, truth, run.scorecard_id, closed.recorded_at, closed.occurred_at
FROM ledger_private.runs AS run
JOIN LATERAL (
    SELECT DISTINCT ON (run_id) * FROM (
        SELECT run_id, round, recorded_at, occurred_at,
               outcome = 'accepted' OR reason IS NOT DISTINCT FROM 'approval_required' AS accepted,
               (SELECT verdict FROM ledger_private.annotations
                WHERE run_id = verdicts.run_id AND round = verdicts.round AND verdict IS NOT NULL
                ORDER BY seq DESC LIMIT 1) AS truth
        FROM ledger_private.verdicts WHERE run_id = run.run_id OFFSET 0
    ) AS rounds
    ORDER BY run_id, accepted DESC, (accepted AND truth = 'fail') IS true DESC, CASE WHEN accepted THEN round ELSE -round END
) AS closed ON closed.run_id = run.run_id
WHERE run.spot_check;

COMMENT ON VIEW ledger.spot_checks IS 'One row per run that was picked to be labelled, once a round of it has closed.';
COMMENT ON COLUMN ledger.spot_checks.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.spot_checks.round IS
    'The round to label: the first that was accepted, or else the latest closed. A later wrong acceptance comes first.';
COMMENT ON COLUMN ledger.spot_checks.accepted IS 'The policy accepted that round by itself, or only asked for approval.';
COMMENT ON COLUMN ledger.spot_checks.truth IS 'The verdict that was right. NULL while it waits for a label.';
COMMENT ON COLUMN ledger.spot_checks.scorecard_id IS 'The scorecard that decided it, if one did.';
COMMENT ON COLUMN ledger.spot_checks.recorded_at IS 'When that round''s close was recorded.';
COMMENT ON COLUMN ledger.spot_checks.occurred_at IS 'When it happened, as its caller claims. Else recorded_at.';

CREATE OR REPLACE VIEW ledger.guarantees AS
SELECT scorecard_id,
       CASE WHEN budget IS NULL THEN 'no_budget'
            WHEN greatest(low, ledger_private.interval_end(recent_wrong, least(labelled, 100), -1)) > budget THEN 'broken'
            WHEN coalesce(labelled, 0) = 0 OR labelled < 0.95 * (accepted - fresh) THEN 'unknown'
            WHEN wrong > budget * labelled OR recent_wrong > budget * least(labelled, 100) THEN 'doubtful'
            WHEN high <= budget THEN 'holds'
            ELSE 'consistent'
       END AS status,
       budget::double precision AS max_false_accept, runs, coalesce(checks, 0) AS spot_checks,
       coalesce(accepted, 0) AS accepted, coalesce(labelled, 0) AS labelled,
       CASE WHEN labelled > 0 THEN wrong END AS false_accepts,
       wrong::double precision / nullif(labelled, 0) AS false_accept_rate, low AS false_accept_low,
       high AS false_accept_high, CASE WHEN labelled > 0 THEN recent_wrong END AS recent_false_accepts, first_used, last_used
FROM (
    SELECT scorecard_id, max(ledger_private.amount(scorecard -> 'max_false_accept')) AS budget, count(*) AS runs,
           min(occurred_at) AS first_used, max(occurred_at) AS last_used
    FROM ledger_private.runs WHERE scorecard_id IS NOT NULL GROUP BY scorecard_id
) AS cards
LEFT JOIN (
    SELECT scorecard_id, count(*) AS checks, count(*) FILTER (WHERE accepted) AS accepted,
           count(truth) FILTER (WHERE accepted) AS labelled, count(*) FILTER (WHERE accepted AND truth = 'fail') AS wrong,
           -- A long good record must not hide a reviewer who has drifted.
           count(*) FILTER (WHERE accepted AND truth = 'fail' AND age <= 100) AS recent_wrong,
           -- The newest may not have had their turn.
           count(*) FILTER (WHERE accepted AND occurred_at > greatest(last_labelled, now() - interval '7 days')) AS fresh
    FROM (
        SELECT scorecard_id, accepted, truth, occurred_at,
               max(occurred_at) FILTER (WHERE truth IS NOT NULL) OVER (PARTITION BY scorecard_id) AS last_labelled,
               row_number() OVER (PARTITION BY scorecard_id, accepted, truth IS NULL ORDER BY occurred_at DESC, run_id) AS age
        FROM ledger.spot_checks
    ) AS aged
    GROUP BY scorecard_id
) AS checked USING (scorecard_id),
ledger_private.interval_end(wrong, labelled, -1) AS low, ledger_private.interval_end(wrong, labelled, 1) AS high;

COMMENT ON VIEW ledger.guarantees IS 'One row per scorecard in use: whether its spot checks still keep its budget.';
COMMENT ON COLUMN ledger.guarantees.scorecard_id IS 'A digest of the scorecard, as in ledger.runs.';
COMMENT ON COLUMN ledger.guarantees.status IS
    'holds: the interval is within the budget. consistent: the rate is. doubtful: the rate, of all or of the '
    'latest 100, is over it. broken: the interval is. unknown: under 95% of the accepted are labelled, '
    'leaving out the last week''s that are newer than every label. Or no_budget.';
COMMENT ON COLUMN ledger.guarantees.max_false_accept IS 'The budget: the share of its acceptances that may be wrong.';
COMMENT ON COLUMN ledger.guarantees.runs IS 'The runs that were opened under it.';
COMMENT ON COLUMN ledger.guarantees.spot_checks IS 'Of those, the spot checks with a closed round.';
COMMENT ON COLUMN ledger.guarantees.accepted IS 'Of those, the ones that it accepted.';
COMMENT ON COLUMN ledger.guarantees.labelled IS 'Of those, the ones whose right verdict is known.';
COMMENT ON COLUMN ledger.guarantees.false_accepts IS 'Of those, the ones that should have failed. NULL if none is labelled.';
COMMENT ON COLUMN ledger.guarantees.false_accept_rate IS 'false_accepts over labelled.';
COMMENT ON COLUMN ledger.guarantees.false_accept_low IS 'The lower end of its 95% interval.';
COMMENT ON COLUMN ledger.guarantees.false_accept_high IS 'The upper end.';
COMMENT ON COLUMN ledger.guarantees.recent_false_accepts IS 'The false accepts among the latest 100 labelled.';
COMMENT ON COLUMN ledger.guarantees.first_used IS 'When its first run opened.';
COMMENT ON COLUMN ledger.guarantees.last_used IS 'When its latest run opened.';

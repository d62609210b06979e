-- after: reviews review_errors verdicts annotations

CREATE OR REPLACE VIEW ledger_private.judged_votes AS
SELECT run_id, round, reviewer_agent_id, verdict, verdict = truth AS correct, truth
FROM ledger_private.votes LEFT JOIN ledger_private.truths USING (run_id, round);

CREATE OR REPLACE VIEW ledger_private.lone_sides AS
SELECT run_id, round, CASE WHEN pass_votes = 1 THEN 'pass' ELSE 'fail' END AS side FROM ledger_private.verdicts
WHERE least(pass_votes, fail_votes) = 1 AND pass_votes::bigint + fail_votes > 2;

-- An end of Wilson's 95% interval for a share: the lower for side -1, the upper for 1. NULL of no trials.
CREATE OR REPLACE FUNCTION ledger_private.interval_end(hits double precision, trials double precision, side integer)
RETURNS double precision LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN trials = 0 THEN NULL WHEN hits = 0 AND side < 0 THEN 0 WHEN hits = trials AND side > 0 THEN 1 ELSE
    (hits + 1.959964 ^ 2 / 2 + side * 1.959964 * sqrt(hits * (trials - hits) / trials + 1.959964 ^ 2 / 4))
    / (trials + 1.959964 ^ 2)
END;

CREATE OR REPLACE VIEW ledger.reviewer_stats AS
SELECT reviewer_agent_id, coalesce(reviews, 0) AS reviews, passes::double precision / reviews AS pass_rate,
       coalesce(annotated, 0) AS annotated, CASE WHEN annotated > 0 THEN correct END AS correct,
       correct::double precision / nullif(annotated, 0) AS accuracy, coalesce(lone_dissents, 0) AS lone_dissents,
       coalesce(errors, 0) AS errors, coalesce(uncounted, 0) AS uncounted,
       coalesce(bad, 0) AS should_fail, CASE WHEN bad > 0 THEN passed_bad END AS false_accepts,
       passed_bad::double precision / nullif(bad, 0) AS false_accept_rate,
       ledger_private.interval_end(passed_bad, bad, -1) AS false_accept_low,
       ledger_private.interval_end(passed_bad, bad, 1) AS false_accept_high,
       coalesce(good, 0) AS should_pass, CASE WHEN good > 0 THEN failed_good END AS false_rejects,
       failed_good::double precision / nullif(good, 0) AS false_reject_rate,
       ledger_private.interval_end(failed_good, good, -1) AS false_reject_low,
       ledger_private.interval_end(failed_good, good, 1) AS false_reject_high,
       ledger_private.interval_end(correct, annotated, -1) AS accuracy_low,
       ledger_private.interval_end(correct, annotated, 1) AS accuracy_high
FROM (
    SELECT reviewer_agent_id, count(*) AS reviews, count(*) FILTER (WHERE verdict = 'pass') AS passes,
           count(correct) AS annotated, count(*) FILTER (WHERE correct) AS correct,
           count(*) FILTER (WHERE verdict = lone.side) AS lone_dissents,
           count(*) FILTER (WHERE truth = 'fail') AS bad, count(*) FILTER (WHERE truth = 'fail' AND NOT correct) AS passed_bad,
           count(*) FILTER (WHERE truth = 'pass') AS good, count(*) FILTER (WHERE truth = 'pass' AND NOT correct) AS failed_good
    FROM ledger_private.judged_votes
    LEFT JOIN ledger_private.lone_sides AS lone USING (run_id, round)
    GROUP BY reviewer_agent_id
) AS voted
FULL JOIN (
    SELECT reviewer_agent_id, count(*) AS errors FROM ledger_private.review_errors GROUP BY reviewer_agent_id
) AS errored USING (reviewer_agent_id)
FULL JOIN (
    -- A review that replaces another stands for the one that it made uncounted.
    SELECT reviewer_agent_id, count(*) AS uncounted FROM ledger_private.reviews
    WHERE uncounted_reason IS NOT NULL OR replaces IS NOT NULL GROUP BY reviewer_agent_id
) AS set_aside USING (reviewer_agent_id);

COMMENT ON VIEW ledger.reviewer_stats IS 'One row per reviewer, over the whole ledger.';
COMMENT ON COLUMN ledger.reviewer_stats.reviewer_agent_id IS 'The reviewer.';
COMMENT ON COLUMN ledger.reviewer_stats.reviews IS 'How many of their reviews stand as votes.';
COMMENT ON COLUMN ledger.reviewer_stats.pass_rate IS 'The share of those that passed.';
COMMENT ON COLUMN ledger.reviewer_stats.annotated IS 'How many of those are in a round whose right verdict is known.';
COMMENT ON COLUMN ledger.reviewer_stats.correct IS
    'How many of those gave the right verdict. NULL if none is annotated.';
COMMENT ON COLUMN ledger.reviewer_stats.accuracy IS 'correct over annotated.';
COMMENT ON COLUMN ledger.reviewer_stats.lone_dissents IS
    'Closed rounds in which they alone opposed two or more others.';
COMMENT ON COLUMN ledger.reviewer_stats.errors IS 'Their time-outs and unreadable answers.';
COMMENT ON COLUMN ledger.reviewer_stats.uncounted IS 'Their reviews that were not counted, or were superseded.';
COMMENT ON COLUMN ledger.reviewer_stats.should_fail IS 'Their votes in rounds that should have failed.';
COMMENT ON COLUMN ledger.reviewer_stats.false_accepts IS 'How many of those passed. NULL if there are none.';
COMMENT ON COLUMN ledger.reviewer_stats.false_accept_rate IS 'false_accepts over should_fail.';
COMMENT ON COLUMN ledger.reviewer_stats.false_accept_low IS 'The lower end of its 95% interval, by Wilson''s method.';
COMMENT ON COLUMN ledger.reviewer_stats.false_accept_high IS 'The upper end.';
COMMENT ON COLUMN ledger.reviewer_stats.should_pass IS 'Their votes in rounds that should have passed.';
COMMENT ON COLUMN ledger.reviewer_stats.false_rejects IS 'How many of those failed. NULL if there are none.';
COMMENT ON COLUMN ledger.reviewer_stats.false_reject_rate IS 'false_rejects over should_pass.';
COMMENT ON COLUMN ledger.reviewer_stats.false_reject_low IS 'The lower end of its 95% interval.';
COMMENT ON COLUMN ledger.reviewer_stats.false_reject_high IS 'The upper end.';
COMMENT ON COLUMN ledger.reviewer_stats.accuracy_low IS 'The lower end of the 95% interval of accuracy.';
COMMENT ON COLUMN ledger.reviewer_stats.accuracy_high IS 'The upper end.';

-- after: reviewer_stats checks

CREATE OR REPLACE VIEW ledger.panel_stats AS
SELECT agreement.rounds, agreement.alpha, panel.annotated_rounds, panel.panel_correct,
       panel.panel_correct::double precision / panel.annotated_rounds AS panel_accuracy, panel.unanimous_wrong,
       best.reviewer_agent_id AS best_member, best.annotated AS best_member_rounds,
       best.correct::double precision / best.annotated AS best_member_accuracy, checked.checks_rounds,
       checked.checks_accuracy, best.correct AS best_member_correct, best.panel_correct AS panel_correct_on_same_rounds,
       best.panel_correct::double precision / best.annotated AS panel_accuracy_on_same_rounds
FROM (
    -- Krippendorff's alpha for two values: 1 - observed disagreement / disagreement expected by chance.
    SELECT count(*) AS rounds,
           (1 - (sum(passes + fails) - 1) * sum(passes::numeric * fails / nullif(passes + fails - 1, 0))
                / nullif(sum(passes) * sum(fails), 0))::double precision AS alpha
    FROM (
        SELECT count(*) FILTER (WHERE verdict = 'pass') AS passes, count(*) FILTER (WHERE verdict = 'fail') AS fails
        FROM ledger_private.votes GROUP BY run_id, round HAVING count(*) > 1
    ) AS tallies
) AS agreement
CROSS JOIN (
    SELECT count(*) AS annotated_rounds, sum((vote_accepted = (truth = 'pass'))::integer) AS panel_correct,
           sum((NOT disagreement AND pass_votes::bigint + fail_votes > 1 AND (fail_votes = 0) <> (truth = 'pass'))::integer)
               AS unanimous_wrong
    FROM ledger_private.verdicts JOIN ledger_private.truths USING (run_id, round) WHERE vote_accepted IS NOT NULL
) AS panel
CROSS JOIN (
    SELECT count(*) AS checks_rounds, avg((passed = (truth = 'pass'))::integer)::double precision AS checks_accuracy
    FROM (
        SELECT run_id, round, bool_and(passed) AS passed FROM ledger_private.checks WHERE counted GROUP BY run_id, round
    ) AS gates JOIN ledger_private.truths USING (run_id, round)
) AS checked
LEFT JOIN (
    -- By what their record makes sure of, and not by a few lucky votes.
    SELECT * FROM (
        SELECT *, max(annotated) OVER () AS most
        FROM (
            SELECT reviewer_agent_id, count(*) AS annotated, count(*) FILTER (WHERE correct) AS correct,
                   count(*) FILTER (WHERE vote_accepted = (truth = 'pass')) AS panel_correct
            FROM ledger_private.judged_votes JOIN ledger_private.verdicts USING (run_id, round)
            WHERE correct IS NOT NULL AND vote_accepted IS NOT NULL GROUP BY reviewer_agent_id
        ) AS members
    ) AS ranked
    WHERE annotated >= greatest(2, least(20, most / 2.0))
    ORDER BY ledger_private.interval_end(correct, annotated, -1) DESC, annotated DESC, reviewer_agent_id LIMIT 1
) AS best ON true;

COMMENT ON VIEW ledger.panel_stats IS
    'One row, over the whole ledger. Accuracy is measured on annotated rounds, and is NULL without any.';
COMMENT ON COLUMN ledger.panel_stats.rounds IS 'The rounds with two or more votes.';
COMMENT ON COLUMN ledger.panel_stats.alpha IS
    'Krippendorff''s alpha (nominal) over those rounds. NULL if every vote was the same.';
COMMENT ON COLUMN ledger.panel_stats.annotated_rounds IS
    'The closed rounds with a verdict whose right verdict is known.';
COMMENT ON COLUMN ledger.panel_stats.panel_correct IS 'Of those, the ones in which the vote was right.';
COMMENT ON COLUMN ledger.panel_stats.panel_accuracy IS 'panel_correct over annotated_rounds.';
COMMENT ON COLUMN ledger.panel_stats.unanimous_wrong IS 'Of those, the ones in which every reviewer was wrong.';
COMMENT ON COLUMN ledger.panel_stats.best_member IS
    'The reviewer whose accuracy has the highest lower bound. It takes 20 rounds, or half the busiest''s and at least 2.';
COMMENT ON COLUMN ledger.panel_stats.best_member_rounds IS 'Of annotated_rounds, those in which that reviewer voted.';
COMMENT ON COLUMN ledger.panel_stats.best_member_accuracy IS 'That reviewer''s accuracy in those.';
COMMENT ON COLUMN ledger.panel_stats.checks_rounds IS 'The annotated rounds that had checks.';
COMMENT ON COLUMN ledger.panel_stats.checks_accuracy IS
    'How often passing exactly when every check passed would have been right.';
COMMENT ON COLUMN ledger.panel_stats.best_member_correct IS 'Of best_member_rounds, those in which that reviewer was right.';
COMMENT ON COLUMN ledger.panel_stats.panel_correct_on_same_rounds IS 'Of the same rounds, those in which the vote was right.';
COMMENT ON COLUMN ledger.panel_stats.panel_accuracy_on_same_rounds IS 'The figure to compare with best_member_accuracy.';

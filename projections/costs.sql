-- after: safe_casts reviews review_errors verdicts annotations status_changes

-- Every call on a reviewer, whether or not it gave a vote that counts.
CREATE OR REPLACE VIEW ledger_private.calls AS
SELECT run_id, reviewer_agent_id, ledger_private.amount(findings -> 'tokens') AS tokens,
       ledger_private.amount(findings -> 'cost') AS cost, ledger_private.amount(findings -> 'seconds') AS seconds
FROM ledger_private.reviews
UNION ALL
SELECT run_id, reviewer_agent_id, tokens, cost, seconds FROM ledger_private.review_errors;

-- The fails that were right: in hindsight where that is known, and otherwise because their round did not pass.
CREATE OR REPLACE VIEW ledger_private.catches AS
SELECT run_id, round, reviewer_agent_id
FROM ledger_private.votes
LEFT JOIN ledger_private.verdicts USING (run_id, round) LEFT JOIN ledger_private.truths USING (run_id, round)
WHERE verdict = 'fail'
  AND coalesce(truth = 'fail', outcome <> 'accepted' AND verdicts.reason IS DISTINCT FROM 'approval_required' AND (
      SELECT count(*) = 0 FROM ledger_private.status_changes
      WHERE run_id = votes.run_id AND round = votes.round AND status = 'accepted'
  ));

CREATE OR REPLACE VIEW ledger.run_costs AS
SELECT run_id, calls, priced_calls, tokens, cost, seconds, coalesce(caught, 0) AS defects_caught,
       trim_scale(round(cost / caught, 12)) AS cost_per_defect
FROM (
    SELECT run_id, count(*) AS calls, count(cost) AS priced_calls, round(sum(tokens)) AS tokens, sum(cost) AS cost,
           sum(seconds) AS seconds
    FROM ledger_private.calls GROUP BY run_id
) AS spent
LEFT JOIN LATERAL (
    SELECT count(DISTINCT round) AS caught FROM ledger_private.catches WHERE run_id = spent.run_id GROUP BY run_id
) AS found ON true;

CREATE OR REPLACE VIEW ledger.reviewer_costs AS
SELECT reviewer_agent_id, calls, priced_calls, tokens, cost, seconds, coalesce(caught, 0) AS defects_caught,
       trim_scale(round(cost / caught, 12)) AS cost_per_defect
FROM (
    SELECT reviewer_agent_id, count(*) AS calls, count(cost) AS priced_calls, round(sum(tokens)) AS tokens,
           sum(cost) AS cost, sum(seconds) AS seconds
    FROM ledger_private.calls GROUP BY reviewer_agent_id
) AS spent
LEFT JOIN (SELECT reviewer_agent_id, count(*) AS caught FROM ledger_private.catches GROUP BY reviewer_agent_id) AS found
    USING (reviewer_agent_id);

COMMENT ON VIEW ledger.run_costs IS
    'One row per run in which a reviewer was called: what that took, and what it caught.';
COMMENT ON COLUMN ledger.run_costs.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.run_costs.calls IS 'Reviews and failed tries, counted or not.';
COMMENT ON COLUMN ledger.run_costs.priced_calls IS
    'How many of those state a cost. If it is fewer, the cost is too low.';
COMMENT ON COLUMN ledger.run_costs.tokens IS 'The sum of those stated. NULL if none is.';
COMMENT ON COLUMN ledger.run_costs.cost IS 'The sum of those stated, in the callers'' currency. NULL if none is.';
COMMENT ON COLUMN ledger.run_costs.seconds IS
    'The sum of those stated, also where calls ran side by side. NULL if none is.';
COMMENT ON COLUMN ledger.run_costs.defects_caught IS
    'Rounds with a fail that was right: by their annotation, or else because they did not pass.';
COMMENT ON COLUMN ledger.run_costs.cost_per_defect IS 'cost over defects_caught. NULL if nothing was caught.';

COMMENT ON VIEW ledger.reviewer_costs IS 'One row per reviewer: what their calls took, and what they caught.';
COMMENT ON COLUMN ledger.reviewer_costs.reviewer_agent_id IS 'The reviewer.';
COMMENT ON COLUMN ledger.reviewer_costs.calls IS 'Reviews and failed tries, counted or not.';
COMMENT ON COLUMN ledger.reviewer_costs.priced_calls IS
    'How many of those state a cost. If it is fewer, the cost is too low.';
COMMENT ON COLUMN ledger.reviewer_costs.tokens IS 'The sum of those stated. NULL if none is.';
COMMENT ON COLUMN ledger.reviewer_costs.cost IS 'The sum of those stated, in the callers'' currency. NULL if none is.';
COMMENT ON COLUMN ledger.reviewer_costs.seconds IS
    'The sum of those stated, also where calls ran side by side. NULL if none is.';
COMMENT ON COLUMN ledger.reviewer_costs.defects_caught IS
    'Their fails that were right: by the round''s annotation, or else because it did not pass.';
COMMENT ON COLUMN ledger.reviewer_costs.cost_per_defect IS 'cost over defects_caught. NULL if nothing was caught.';

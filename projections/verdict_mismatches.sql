-- after: safe_casts runs reviews verdicts

CREATE OR REPLACE FUNCTION ledger_private.learned_weight(card jsonb, reviewer text) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN coalesce(ledger_private.number(coalesce(card -> 'weights' -> reviewer, card -> 'default_weight')), 0);

CREATE OR REPLACE FUNCTION ledger_private.weight_of_regulars(card jsonb) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (
    SELECT sum(ledger_private.learned_weight(card, regular))
    FROM (SELECT DISTINCT jsonb_array_elements_text(ledger_private.list(card #> '{fitted_on,regulars}'))) AS named (regular)
);

-- A deliberate second copy of arbitration, so that an auditor need not trust the library's.
CREATE OR REPLACE VIEW ledger.verdict_mismatches AS
SELECT run_id, round, closed.vote_accepted AS recorded_accepted, due.accepted AS recomputed_accepted,
       closed.pass_votes AS recorded_pass_votes, due.pass_votes AS recomputed_pass_votes,
       closed.fail_votes AS recorded_fail_votes, due.fail_votes AS recomputed_fail_votes, closed.outcome,
       closed.seq, closed.recorded_at, closed.occurred_at
FROM ledger_private.verdicts AS closed
LEFT JOIN LATERAL (
    SELECT passes::integer AS pass_votes, fails::integer AS fail_votes,
           CASE WHEN passes + fails = 1 THEN 'single' ELSE method END AS method,
           -- A method that is not known gives NULL, which no recorded verdict matches.
           CASE method
               WHEN 'majority' THEN passes > fails AND NOT blocked
               WHEN 'weighted' THEN margin > 0 AND NOT blocked
               WHEN 'unanimous' THEN fails = 0 AND NOT blocked
               WHEN 'learned' THEN (
                   assured >= ledger_private.number(card -> 'accept_at') AND support > 0 AND NOT blocked AND covered
                   AND (assured <= ledger_private.number(card -> 'reject_at')) IS NOT true
               ) IS true
           END AS accepted
    FROM (
        SELECT method, min_reviewers, count(*) FILTER (WHERE passed) AS passes, count(*) FILTER (WHERE NOT passed) AS fails,
               sum(ledger_private.bounded(weight) * ledger_private.bounded(confidence) * CASE WHEN passed THEN 1 ELSE -1 END)
                   FILTER (WHERE method = 'weighted') AS margin,
               (array_agg(scorecard - '{weights,fitted_on}'::text[]) FILTER (WHERE jsonb_typeof(scorecard) = 'object'))[1] AS card,
               sum(pull) FILTER (WHERE passed) AS support, bool_and(covered) AS covered,
               coalesce(ledger_private.number((array_agg(scorecard -> 'bias'))[1]), 0)
                   + sum(CASE WHEN passed THEN pull ELSE -pull END) + coalesce(sum(regular_weight), 0)
                   - coalesce(min(all_regular_weight), 0) AS assured,  -- the score, if every absent regular failed it
               count(*) FILTER (WHERE holds_veto AND stands) > 0 AS blocked
        FROM (
            -- Without a veto, what would stand against the vote is only a fail.
            SELECT *, verdict = 'pass' AND (holds_veto OR stands IS NOT true) AS passed
            FROM (
                SELECT run_id, method, min_reviewers, verdict, confidence,
                       CASE WHEN jsonb_typeof(weights -> reviewer_agent_id) = 'number'
                           THEN (weights -> reviewer_agent_id)::numeric ELSE weight
                       END AS weight,
                       scorecard, all_regular_weight,
                       CASE WHEN scorecard IS NOT NULL THEN greatest(0, 2 * ledger_private.bounded(confidence) - 1)
                           * ledger_private.learned_weight(scorecard, reviewer_agent_id)
                       END AS pull,
                       CASE WHEN scorecard #> '{fitted_on,regulars}' ? reviewer_agent_id
                           THEN ledger_private.learned_weight(scorecard, reviewer_agent_id)
                       END AS regular_weight,
                       -- A budget covers the reviewers, models and prompts that calibration saw.
                       scorecard ->> 'max_false_accept' IS NULL OR (
                           scorecard #> ARRAY['fitted_on', 'reviewers', reviewer_agent_id, 'models'] ? coalesce(model, '')
                           AND scorecard #> ARRAY['fitted_on', 'reviewers', reviewer_agent_id, 'prompts'] ? coalesce(prompt_id, '')
                       ) IS true AS covered,
                       vetoes IS NULL OR vetoes ? reviewer_agent_id AS holds_veto,
                       findings @> '{"issues": [{"blocking": true}]}' OR CASE
                           WHEN verdict = 'fail' THEN findings ?| '{affected_tasks,recommended_rework}'
                           ELSE rules_version >= 2 AND findings ?| '{failed_criteria,recommended_rework,missing_evidence_ids}'
                       END AS stands
                FROM ledger_private.votes JOIN (
                    SELECT *, CASE WHEN scorecard IS NOT NULL THEN ledger_private.weight_of_regulars(scorecard) END
                               AS all_regular_weight
                    FROM ledger_private.runs WHERE run_id = closed.run_id OFFSET 0
                ) AS run USING (run_id)
                WHERE run_id = closed.run_id AND round = closed.round
            ) AS cast_votes
        ) AS ballots
        GROUP BY run_id, method, min_reviewers
    ) AS tallies
    WHERE passes + fails >= min_reviewers
) AS due ON true
WHERE (closed.vote_accepted, closed.method, closed.pass_votes, closed.fail_votes, closed.disagreement)
    IS DISTINCT FROM
      (due.accepted, due.method, due.pass_votes, due.fail_votes, least(due.pass_votes, due.fail_votes) > 0)
   OR (closed.outcome = 'accepted' AND due.accepted IS NOT true);

COMMENT ON VIEW ledger.verdict_mismatches IS
    'Closed rounds whose verdict does not follow from their votes. A sound ledger has none.';
COMMENT ON COLUMN ledger.verdict_mismatches.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.verdict_mismatches.round IS 'The round, counted from 1 within the run.';
COMMENT ON COLUMN ledger.verdict_mismatches.recorded_accepted IS 'Whether the record says that the vote accepted.';
COMMENT ON COLUMN ledger.verdict_mismatches.recomputed_accepted IS
    'Whether the votes do accept. NULL if there are too few, or the method is not known.';
COMMENT ON COLUMN ledger.verdict_mismatches.recorded_pass_votes IS 'The passes in the record.';
COMMENT ON COLUMN ledger.verdict_mismatches.recomputed_pass_votes IS 'The passes among the counted reviews.';
COMMENT ON COLUMN ledger.verdict_mismatches.recorded_fail_votes IS 'The fails in the record.';
COMMENT ON COLUMN ledger.verdict_mismatches.recomputed_fail_votes IS 'The fails among the counted reviews.';
COMMENT ON COLUMN ledger.verdict_mismatches.outcome IS
    'The recorded outcome. Acceptance without an accepting vote is a mismatch too.';
COMMENT ON COLUMN ledger.verdict_mismatches.seq IS 'The position of its event in ledger.events.';
COMMENT ON COLUMN ledger.verdict_mismatches.recorded_at IS 'When it was recorded, by the database''s clock.';
COMMENT ON COLUMN ledger.verdict_mismatches.occurred_at IS 'When it happened, as its caller claims. Else recorded_at.';

-- after: reviewer_stats

CREATE OR REPLACE VIEW ledger.reviewer_agreement AS
SELECT reviewer_a, reviewer_b, shared_rounds, agreed::double precision / shared_rounds AS agreement,
       ((shared_rounds * agreed - by_chance) / nullif(shared_rounds * shared_rounds - by_chance, 0))::double precision
           AS kappa,
       annotated_rounds, CASE WHEN annotated_rounds > 0 THEN both_wrong END AS both_wrong,
       both_wrong::double precision / nullif(annotated_rounds, 0) AS both_wrong_rate
FROM (
    SELECT reviewer_a, reviewer_b, sum(rounds)::bigint AS shared_rounds,
           coalesce(sum(rounds) FILTER (WHERE a_passed = b_passed), 0) AS agreed,
           sum(rounds * a_passed::integer) * sum(rounds * b_passed::integer)
               + sum(rounds * (NOT a_passed)::integer) * sum(rounds * (NOT b_passed)::integer) AS by_chance,
           sum(rounds * (should_pass IS NOT NULL)::integer)::bigint AS annotated_rounds,
           coalesce(sum(rounds) FILTER (WHERE a_passed <> should_pass AND b_passed <> should_pass), 0)::bigint
               AS both_wrong
    FROM (
        -- Panels repeat, so rounds with the same reviewers and votes are counted before they are paired.
        SELECT reviewers, passes, should_pass, count(*) AS rounds
        FROM (
            SELECT run_id, round, array_agg(reviewer_agent_id) AS reviewers, array_agg(verdict = 'pass') AS passes
            FROM ledger_private.votes GROUP BY run_id, round
        ) AS panels
        LEFT JOIN (SELECT run_id, round, truth = 'pass' AS should_pass FROM ledger_private.truths) AS known
            USING (run_id, round)
        GROUP BY reviewers, passes, should_pass
    ) AS patterns,
    unnest(reviewers, passes) AS a (reviewer_a, a_passed), unnest(reviewers, passes) AS b (reviewer_b, b_passed)
    WHERE reviewer_a < reviewer_b
    GROUP BY reviewer_a, reviewer_b
) AS pairs;

COMMENT ON VIEW ledger.reviewer_agreement IS 'One row per pair of reviewers who voted in the same round.';
COMMENT ON COLUMN ledger.reviewer_agreement.reviewer_a IS 'The one whose id sorts first, by bytes.';
COMMENT ON COLUMN ledger.reviewer_agreement.reviewer_b IS 'The other.';
COMMENT ON COLUMN ledger.reviewer_agreement.shared_rounds IS 'The rounds in which both voted.';
COMMENT ON COLUMN ledger.reviewer_agreement.agreement IS 'The share of those in which they gave the same verdict.';
COMMENT ON COLUMN ledger.reviewer_agreement.kappa IS
    'Cohen''s kappa: agreement beyond chance. NULL if both only ever gave one and the same verdict.';
COMMENT ON COLUMN ledger.reviewer_agreement.annotated_rounds IS 'The shared rounds whose right verdict is known.';
COMMENT ON COLUMN ledger.reviewer_agreement.both_wrong IS
    'Of those, the ones in which both were wrong. NULL if none is annotated.';
COMMENT ON COLUMN ledger.reviewer_agreement.both_wrong_rate IS 'both_wrong over annotated_rounds.';

-- after: safe_casts reviews verdicts

CREATE OR REPLACE VIEW ledger.consensus_flags AS
SELECT run_id, round, CASE WHEN fail_votes = 0 THEN 'pass' ELSE 'fail' END AS verdict, reviewers,
       CASE WHEN shared_model OR shared_prompt OR shared_sources OR no_independent_evidence THEN 'dependent'
            ELSE 'unknown'
       END AS independence,
       shared_model, shared_prompt, shared_sources, no_independent_evidence, artifact, recorded_at, occurred_at
FROM ledger_private.verdicts AS closed,
LATERAL (
    SELECT count(*)::integer AS reviewers,
           CASE WHEN count(model) > count(DISTINCT model) THEN true WHEN count(model) = count(*) THEN false END
               AS shared_model,
           CASE WHEN count(prompt_id) > count(DISTINCT prompt_id) THEN true WHEN count(prompt_id) = count(*) THEN false END
               AS shared_prompt,
           CASE WHEN count(*) FILTER (WHERE findings ? 'sources') > 1 AND (
                    SELECT count(DISTINCT (seq, source)) > count(DISTINCT source)
                    FROM ledger_private.votes, jsonb_array_elements_text(ledger_private.list(findings -> 'sources')) AS source
                    WHERE run_id = closed.run_id AND round = closed.round
                ) THEN true
                WHEN count(*) FILTER (WHERE findings ? 'sources') = count(*) THEN false
           END AS shared_sources,
           -- Evidence is independent if one reviewer alone cites it. Evidence that was redacted, or never
           -- recorded, leaves the answer unknown.
           CASE WHEN count(*) FILTER (WHERE findings ? 'evidence_count') > 0 THEN nullif((
               SELECT CASE WHEN bool_and(item IS NOT NULL) THEN NOT bool_or(citers = 1) END
               FROM (
                   SELECT item, count(DISTINCT seq) AS citers
                   FROM ledger_private.votes JOIN ledger.events AS event USING (run_id, seq)
                   LEFT JOIN json_array_elements_text(ledger_private.list(event.prose -> 'evidence')) AS item ON true
                   WHERE run_id = closed.run_id AND round = closed.round AND findings ? 'evidence_count'
                   GROUP BY run_id, item
               ) AS cited
           ), CASE WHEN bool_or((findings ? 'evidence_count') IS NOT true) THEN true END) END AS no_independent_evidence
    FROM ledger_private.votes WHERE run_id = closed.run_id AND round = closed.round
) AS panel
WHERE NOT disagreement AND pass_votes::bigint + fail_votes > 1
  AND (shared_model OR shared_prompt OR shared_sources OR no_independent_evidence) IS NOT false;

COMMENT ON VIEW ledger.consensus_flags IS
    'One row per unanimous round whose reviewers are not known to be independent.';
COMMENT ON COLUMN ledger.consensus_flags.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.consensus_flags.round IS 'The round, counted from 1 within the run.';
COMMENT ON COLUMN ledger.consensus_flags.verdict IS 'What they all said: pass or fail.';
COMMENT ON COLUMN ledger.consensus_flags.reviewers IS 'How many voted.';
COMMENT ON COLUMN ledger.consensus_flags.independence IS 'dependent if any flag is true, else unknown.';
COMMENT ON COLUMN ledger.consensus_flags.shared_model IS 'Two of them ran on one model. NULL if unknown.';
COMMENT ON COLUMN ledger.consensus_flags.shared_prompt IS 'Two of them used one prompt. NULL if unknown.';
COMMENT ON COLUMN ledger.consensus_flags.shared_sources IS 'Two of them read one source. NULL if unknown.';
COMMENT ON COLUMN ledger.consensus_flags.no_independent_evidence IS
    'Nobody cited evidence that the others did not. NULL if some recorded none, and after redaction.';
COMMENT ON COLUMN ledger.consensus_flags.artifact IS 'The version or digest under review. NULL if none was recorded.';
COMMENT ON COLUMN ledger.consensus_flags.recorded_at IS 'When it was recorded, by the database''s clock.';
COMMENT ON COLUMN ledger.consensus_flags.occurred_at IS 'When it happened, as its caller claims. Else recorded_at.';

-- after: status_changes rounds reviews checks human_decisions annotations undecided exceptions

-- The exception rejected_elsewhere. It spans runs, so it is no event, and is joined when it is asked for.

CREATE OR REPLACE VIEW ledger_private.accepted_artifacts AS
SELECT run_id, round, artifact_key, gate, recorded_at, occurred_at FROM ledger_private.status_changes
WHERE status = 'accepted' AND artifact_key IS NOT NULL;

-- Each acceptance, with each round of its artifact in another run, or later in its own, that may not have accepted it.
CREATE OR REPLACE VIEW ledger_private.other_rounds AS
SELECT run_id, round, artifact_key, gate, recorded_at, occurred_at, other_run, other_round,
       bool_or(is_its_artifact) AS is_its_artifact
FROM (
    SELECT accepted.*, ended.run_id AS other_run, ended.round AS other_round, true AS is_its_artifact
    FROM ledger_private.status_changes AS ended JOIN ledger_private.accepted_artifacts AS accepted USING (artifact_key)
    WHERE ended.status IN ('rework', 'human_review', 'failed')
    UNION ALL
    SELECT accepted.*, opened.run_id, opened.round, true
    FROM ledger_private.rounds AS opened JOIN ledger_private.undecided USING (run_id)
    JOIN ledger_private.accepted_artifacts AS accepted USING (artifact_key)
    UNION ALL
    -- A label may have revoked another acceptance.
    SELECT accepted.*, revoked.run_id, revoked.round, true
    FROM ledger_private.exceptions AS label JOIN ledger_private.status_changes AS revoked USING (run_id, round)
    JOIN ledger_private.accepted_artifacts AS accepted USING (artifact_key)
    WHERE label.kind = 'annotated_wrong' AND revoked.status = 'accepted'
    UNION ALL
    -- A review may name another artifact than its round's, or be the first to name that.
    SELECT accepted.*, review.run_id, review.round, review.uncounted_reason IS NULL
    FROM ledger_private.reviews AS review
    JOIN ledger_private.accepted_artifacts AS accepted ON accepted.artifact_key = review.named_key
) AS pairs
WHERE other_run <> run_id OR other_round > round
GROUP BY run_id, round, artifact_key, gate, recorded_at, occurred_at, other_run, other_round;

-- All that speaks against a round's artifact, or against the one that a review names.
CREATE OR REPLACE VIEW ledger_private.objections AS
SELECT run_id, round, seq, recorded_at, occurred_at, named_key, false AS is_label,
       reviewer_agent_id COLLATE "default" || ' objected' AS what
FROM ledger_private.reviews WHERE ledger_private.objects(verdict, findings)
UNION ALL
SELECT run_id, round, seq, recorded_at, occurred_at, NULL, false, criterion || ' failed'
FROM ledger_private.checks WHERE NOT passed
UNION ALL
SELECT run_id, round, seq, recorded_at, occurred_at, NULL, false,
       decided_by || CASE decision WHEN 'reject' THEN ' rejected it' ELSE ' sent it back' END
FROM ledger_private.human_decisions WHERE decision IN ('reject', 'rework')
UNION ALL
SELECT run_id, round, seq, recorded_at, occurred_at, NULL, true, coalesce(annotated_by, 'someone') || ' labelled it a fail'
FROM ledger_private.annotations AS label
WHERE verdict = 'fail' AND NOT EXISTS (
    SELECT FROM ledger_private.annotations
    WHERE run_id = label.run_id AND round = label.round AND seq > label.seq AND verdict IS NOT NULL
      AND lower(normalize(annotated_by, NFKC)) IS NOT DISTINCT FROM lower(normalize(label.annotated_by, NFKC))
);

-- Each objection is looked up by its run, which Citus can do only from a table of runs.
CREATE OR REPLACE VIEW ledger_private.rejections AS
SELECT pair.run_id, pair.round, pair.gate,
       concat_ws(':', 'rejected_elsewhere', pair.round, objection.seq, other_run COLLATE "default") AS id,
       what || ' in round ' || other_round || ' of run ' || other_run COLLATE "default" AS detail,
       greatest(pair.recorded_at, objection.recorded_at) AS recorded_at,
       greatest(pair.occurred_at, objection.occurred_at) AS occurred_at, other_run
FROM ledger_private.other_rounds AS pair JOIN ledger_private.runs AS other ON other.run_id = pair.other_run,
LATERAL (SELECT * FROM ledger_private.objections WHERE run_id = other.run_id OFFSET 0) AS objection
WHERE objection.round = other_round AND coalesce(named_key = pair.artifact_key, is_its_artifact)
  AND NOT (is_label AND other_run = pair.run_id)  -- That is annotated_wrong.
  AND (is_label OR (
      SELECT count(*) = 0 FROM ledger_private.accepted_artifacts
      WHERE run_id = other.run_id AND round = pair.other_round AND artifact_key = pair.artifact_key
  ));

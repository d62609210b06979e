-- events: rework.attributed rework.reattributed
-- after: safe_casts

-- A correction is a row of its own, which `corrects` an attribution.
CREATE TABLE IF NOT EXISTS ledger_private.rework_attributions (
    run_id text COLLATE "C", seq integer, recorded_at timestamptz, round integer, corrects integer,
    target_task_id text, root_cause text, basis text, source_task_id text, introduced_by_agent_id text,
    detected_by_agent_id text, artifact text, occurred_at timestamptz,
    PRIMARY KEY (run_id, seq)
);
-- For the few corrections.
CREATE INDEX IF NOT EXISTS rework_corrections ON ledger_private.rework_attributions (run_id, corrects)
WHERE corrects IS NOT NULL;

CREATE OR REPLACE VIEW ledger_private.rework_attributions_source AS
SELECT run_id, seq, recorded_at, (fact -> 'round')::integer AS round, (fact -> 'corrects')::integer AS corrects,
       fact ->> 'target_task_id' AS target_task_id, blame ->> 'root_cause' AS root_cause, fact ->> 'basis' AS basis,
       blame ->> 'source_task_id' AS source_task_id, blame ->> 'introduced_by_agent_id' AS introduced_by_agent_id,
       fact ->> 'detected_by_agent_id' AS detected_by_agent_id, fact ->> 'artifact' AS artifact,
       coalesce(ledger_private.moment(fact ->> 'occurred_at'), recorded_at) AS occurred_at
FROM ledger.events, LATERAL (SELECT facts::jsonb AS fact OFFSET 0) AS parsed_once,
     LATERAL (SELECT coalesce(fact -> 'attribution', fact) AS blame) AS either_type
WHERE type IN ('rework.attributed', 'rework.reattributed');

CREATE OR REPLACE VIEW ledger.rework_attributions AS
SELECT first.run_id, first.round, first.target_task_id, event.prose ->> 'rework_reason' AS rework_reason,
       coalesce(latest.root_cause, first.root_cause) AS root_cause,
       CASE WHEN latest.corrects IS NULL THEN first.basis ELSE 'human' END AS basis,
       coalesce(latest.source_task_id, first.source_task_id) AS source_task_id,
       CASE WHEN latest.corrects IS NULL THEN first.introduced_by_agent_id ELSE latest.introduced_by_agent_id END
           AS introduced_by_agent_id,
       first.detected_by_agent_id, ARRAY(SELECT json_array_elements_text(ledger_private.list(event.prose -> 'evidence'))) AS evidence,
       first.root_cause AS original_root_cause,
       event.facts ->> 'category_without_disagreement' AS category_without_disagreement,
       (event.facts -> 'keywords')::jsonb AS keywords,
       ARRAY(SELECT json_array_elements_text(ledger_private.list(event.facts -> 'failed_checks'))) AS failed_checks,
       first.artifact, first.seq, first.recorded_at, first.occurred_at
FROM ledger_private.rework_attributions AS first
LEFT JOIN (
    SELECT DISTINCT ON (run_id, corrects) run_id, corrects, root_cause, source_task_id, introduced_by_agent_id
    FROM ledger_private.rework_attributions WHERE corrects IS NOT NULL ORDER BY run_id, corrects, seq DESC
) AS latest ON latest.run_id = first.run_id AND latest.corrects = first.seq
LEFT JOIN ledger.events AS event ON event.run_id = first.run_id AND event.seq = first.seq
WHERE first.corrects IS NULL;

COMMENT ON VIEW ledger.rework_attributions IS 'One row per rework, with its latest attribution.';
COMMENT ON COLUMN ledger.rework_attributions.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.rework_attributions.round IS 'The round whose artifact was sent back.';
COMMENT ON COLUMN ledger.rework_attributions.target_task_id IS 'The task that was sent back.';
COMMENT ON COLUMN ledger.rework_attributions.rework_reason IS
    'What the reviews and checks that named it said, shortened. NULL after redaction.';
COMMENT ON COLUMN ledger.rework_attributions.root_cause IS
    'requirement, implementation, test, doc, collaboration or unknown.';
COMMENT ON COLUMN ledger.rework_attributions.basis IS
    'What set root_cause: human, declared, keywords, disagreement, or none.';
COMMENT ON COLUMN ledger.rework_attributions.source_task_id IS
    'The task where the defect began: the declared one, else the target.';
COMMENT ON COLUMN ledger.rework_attributions.introduced_by_agent_id IS
    'The agent of the source task. NULL if none was recorded.';
COMMENT ON COLUMN ledger.rework_attributions.detected_by_agent_id IS
    'The first reviewer, or the person, who named it. NULL if only a check did.';
COMMENT ON COLUMN ledger.rework_attributions.evidence IS 'What those reviews cited. Empty after redaction.';
COMMENT ON COLUMN ledger.rework_attributions.original_root_cause IS 'root_cause before any person corrected it.';
COMMENT ON COLUMN ledger.rework_attributions.category_without_disagreement IS
    'What original_root_cause would have been had the vote not split.';
COMMENT ON COLUMN ledger.rework_attributions.keywords IS 'The keywords that matched, by category.';
COMMENT ON COLUMN ledger.rework_attributions.failed_checks IS 'The failed checks that named it.';
COMMENT ON COLUMN ledger.rework_attributions.artifact IS
    'The version or digest under review. NULL if none was recorded.';
COMMENT ON COLUMN ledger.rework_attributions.seq IS 'The position of its event in ledger.events.';
COMMENT ON COLUMN ledger.rework_attributions.recorded_at IS 'When it was recorded, by the database''s clock.';
COMMENT ON COLUMN ledger.rework_attributions.occurred_at IS 'When it happened, as its caller claims. Else recorded_at.';

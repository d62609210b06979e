-- events: rework.requested
-- after: rework_attributions

-- The requests, which ReworkCount counts. Each has one attribution, and that gives its category.
CREATE TABLE IF NOT EXISTS ledger_private.rework_counts (
    run_id text COLLATE "C", seq integer, recorded_at timestamptz, agent_id text,
    PRIMARY KEY (run_id, seq)
);

CREATE OR REPLACE VIEW ledger_private.rework_counts_source AS
SELECT run_id, seq, recorded_at, facts ->> 'agent_id' AS agent_id FROM ledger.events WHERE type = 'rework.requested';

CREATE OR REPLACE VIEW ledger.rework_counts AS
SELECT run_id, root_cause AS category, count(*)::integer AS rework_count
FROM ledger.rework_attributions GROUP BY run_id, root_cause;

COMMENT ON VIEW ledger.rework_counts IS 'One row per run and category that had rework.';
COMMENT ON COLUMN ledger.rework_counts.run_id IS 'The run, as its caller named it.';
COMMENT ON COLUMN ledger.rework_counts.category IS 'The root cause, as last attributed.';
COMMENT ON COLUMN ledger.rework_counts.rework_count IS 'How many reworks had this cause.';

CREATE OR REPLACE VIEW ledger.rework_by_category AS
SELECT category, coalesce(counted.rework_count, 0) AS rework_count
FROM unnest('{requirement,implementation,test,doc,collaboration,unknown}'::text[])
    WITH ORDINALITY AS listed (category, place)
LEFT JOIN (
    SELECT root_cause AS category, count(*) AS rework_count FROM ledger.rework_attributions GROUP BY root_cause
) AS counted USING (category)
ORDER BY place;

COMMENT ON VIEW ledger.rework_by_category IS 'Each of the six categories, over the whole ledger.';
COMMENT ON COLUMN ledger.rework_by_category.category IS 'The root cause, as last attributed.';
COMMENT ON COLUMN ledger.rework_by_category.rework_count IS 'How many reworks had this cause.';

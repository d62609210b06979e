-- after: runs status_changes

-- A work list, changed in place, so that finding the waiting runs does not cost by the decided ones.
CREATE TABLE IF NOT EXISTS ledger_private.undecided (run_id text COLLATE "C" PRIMARY KEY);

-- Acceptance and failure are final.
CREATE OR REPLACE VIEW ledger_private.undecided_source AS
SELECT run_id FROM ledger_private.runs
WHERE (
    SELECT count(*) FROM ledger_private.status_changes WHERE run_id = runs.run_id AND status IN ('accepted', 'failed')
) = 0;

-- after: runs status_changes

-- A work list, changed in place, so that finding the waiting runs does not cost by the decided ones.
CREATE TABLE IF NOT EXISTS ledger_private.undecided (run_id text COLLATE "C", PRIMARY KEY (run_id));

-- By the latest status, since a revision can follow an acceptance.
CREATE OR REPLACE VIEW ledger_private.undecided_source AS
SELECT run_id FROM ledger_private.runs
WHERE (
    SELECT status IN ('accepted', 'failed') FROM ledger_private.status_changes WHERE run_id = runs.run_id
    ORDER BY seq DESC LIMIT 1
) IS NOT true;

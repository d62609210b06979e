-- after: undecided status_changes guarantees

-- What waits for a person, with when it began to.
CREATE OR REPLACE VIEW ledger_private.inbox AS
SELECT 'decisions' AS queue, run_id, round, occurred_at
FROM ledger_private.status_changes AS waiting JOIN ledger_private.undecided USING (run_id)
WHERE status = 'human_review'
  AND NOT EXISTS (SELECT FROM ledger_private.status_changes WHERE run_id = waiting.run_id AND seq > waiting.seq)
UNION ALL
-- One that is in rework is labelled when it has come to rest, or when some round of it was accepted.
SELECT 'spot_checks', run_id, round, occurred_at FROM ledger.spot_checks AS picked
WHERE truth IS NULL AND (accepted OR (
    SELECT status FROM ledger_private.status_changes WHERE run_id = picked.run_id ORDER BY seq DESC LIMIT 1
) IN ('accepted', 'failed', 'human_review'));

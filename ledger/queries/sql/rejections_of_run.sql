-- gives: id kind round detail blocks waived_by
SELECT id, kind, round, detail, blocks, coalesce(waived_by, '{}') FROM ledger_private.standing_exceptions
WHERE run_id = %(run)s AND kind = 'rejected_elsewhere' AND ledger.require_filled() ORDER BY round, id

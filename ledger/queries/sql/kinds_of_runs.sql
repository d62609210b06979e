SELECT DISTINCT run_id, kind FROM ledger.acceptance_exceptions WHERE run_id = ANY (%(runs)s::text[]) ORDER BY 1, 2

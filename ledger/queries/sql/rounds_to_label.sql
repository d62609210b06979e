SELECT run_id, round FROM ledger_private.inbox WHERE queue = 'spot_checks' AND run_id = ANY (%(runs)s::text[])

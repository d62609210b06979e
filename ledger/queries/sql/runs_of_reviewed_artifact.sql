-- Only reviews name the artifact of a round that declared none and never closed. They have no index for it.
SELECT DISTINCT run_id FROM ledger.reviews WHERE artifact = %(artifact)s ORDER BY 1 LIMIT 11

SELECT run_id FROM ledger.rounds WHERE artifact = %(artifact)s
UNION SELECT run_id FROM ledger.verdicts WHERE artifact = %(artifact)s
UNION SELECT run_id FROM ledger.releases WHERE artifact = %(artifact)s
ORDER BY 1 LIMIT 11

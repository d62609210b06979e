SELECT run_id FROM ledger_private.rounds WHERE artifact = %(artifact)s
UNION SELECT run_id FROM ledger_private.verdicts WHERE artifact = %(artifact)s
UNION SELECT run_id FROM ledger_private.releases WHERE artifact = %(artifact)s OR known_as ? %(artifact)s
ORDER BY 1 LIMIT 11

-- The runs of the digests that start like this. No index serves it.
SELECT DISTINCT run_id FROM (
    SELECT run_id, artifact FROM ledger_private.rounds
    UNION ALL SELECT run_id, artifact FROM ledger_private.verdicts
    UNION ALL SELECT run_id, artifact FROM ledger_private.releases
    UNION ALL SELECT run_id, jsonb_array_elements_text(known_as) FROM ledger_private.releases WHERE known_as IS NOT NULL
) AS named
WHERE ledger_private.starts_like(artifact, %(artifact)s) AND octet_length(split_part(artifact, ':', -1)) IN (40, 64)
ORDER BY 1 LIMIT 11

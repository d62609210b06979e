-- gives: name version is_current is_retired policy set_by reason recorded_at runs
SELECT name, version, is_current, is_retired, policy, set_by, reason, ledger_private.showable(recorded_at), coalesce(runs, 0)
FROM (SELECT * FROM ledger.gates OFFSET 0) AS gates LEFT JOIN (
    SELECT gate, gate_version, count(*) AS runs FROM ledger_private.runs WHERE gate IS NOT NULL GROUP BY 1, 2
) AS used ON (gate COLLATE "C", gate_version) = (name, version)
ORDER BY name, version DESC

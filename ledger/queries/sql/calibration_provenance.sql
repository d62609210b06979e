-- Of the votes in annotated rounds: how many each reviewer gave with each model and prompt, and what they cost.
SELECT reviewer_agent_id, coalesce(model, ''), coalesce(prompt_id, ''), count(*), count(cost),
       coalesce(sum(cost), 0)::double precision
FROM ledger_private.votes JOIN ledger_private.truths USING (run_id, round), ledger_private.amount(findings -> 'cost') AS cost
WHERE (NOT %(is_narrowed)s OR run_id IN (
    SELECT run_id FROM ledger_private.runs
    WHERE occurred_at >= %(since)s AND occurred_at < %(until)s AND (%(labels)s::jsonb IS NULL OR labels @> %(labels)s)
))
GROUP BY 1, 2, 3

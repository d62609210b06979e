-- One of the views that sum over the whole ledger, over the runs that opened in the scope alone.
-- Its definition is put in below, where these names stand for the tables and views that it reads.
-- `IS true` makes each test a filter, and no join: the planner takes any label for rare, and would loop over it.
WITH chosen AS (
    SELECT run_id FROM ledger_private.runs
    WHERE occurred_at >= %(since)s AND occurred_at < %(until)s AND (%(labels)s::jsonb IS NULL OR labels @> %(labels)s)
),
calls AS (SELECT * FROM ledger_private.calls WHERE (run_id IN (TABLE chosen)) IS true),
catches AS (SELECT * FROM ledger_private.catches WHERE (run_id IN (TABLE chosen)) IS true),
checks AS (SELECT * FROM ledger_private.checks WHERE (run_id IN (TABLE chosen)) IS true),
judged_votes AS (SELECT * FROM ledger_private.judged_votes WHERE (run_id IN (TABLE chosen)) IS true),
lone_sides AS (SELECT * FROM ledger_private.lone_sides WHERE (run_id IN (TABLE chosen)) IS true),
review_errors AS (SELECT * FROM ledger_private.review_errors WHERE (run_id IN (TABLE chosen)) IS true),
reviews AS (SELECT * FROM ledger_private.reviews WHERE (run_id IN (TABLE chosen)) IS true),
truths AS (SELECT * FROM ledger_private.truths WHERE (run_id IN (TABLE chosen)) IS true),
verdicts AS (SELECT * FROM ledger_private.verdicts WHERE (run_id IN (TABLE chosen)) IS true),
votes AS (SELECT * FROM ledger_private.votes WHERE (run_id IN (TABLE chosen)) IS true)
SELECT {columns} FROM ({definition}) AS narrowed

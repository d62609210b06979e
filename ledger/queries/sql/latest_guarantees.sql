-- gives: scorecard_id status max_false_accept runs spot_checks labelled false_accepts false_accept_low false_accept_high
SELECT scorecard_id, status, max_false_accept, runs, spot_checks, labelled, false_accepts, false_accept_low, false_accept_high
FROM ledger.guarantees ORDER BY last_used DESC LIMIT 20

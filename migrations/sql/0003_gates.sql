-- What a writer needs to know of other runs. It cannot read the views.

-- A run's exceptions that come from other rounds of its artifacts. Its own events say which of them are waived.
CREATE FUNCTION ledger.rejections_of(run text) RETURNS TABLE (rejection_id text, accepted_round integer, its_detail text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    PERFORM ledger.require_filled();
    RETURN QUERY SELECT id, round, detail FROM ledger_private.rejections WHERE run_id = run;
END
$$;

-- The runs of a gate, or of none, that bear on whether an artifact may ship: each that accepted it, the latest first,
-- or else the latest few that had it under review. Each comes with its rejections, or once with NULL.
CREATE FUNCTION ledger.runs_of_artifact(wanted_gate text, wanted text)
RETURNS TABLE (run text, rejection_id text, accepted_round integer, its_detail text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    key uuid := ledger_private.artifact_key(wanted, wanted_gate, NULL);
    keys uuid[] := ARRAY[key];
    runs text[];
BEGIN
    PERFORM ledger.require_filled();
    IF key IS NULL THEN  -- It is no digest and there is no gate, so it has another key in each run.
        keys := ARRAY(
            SELECT ledger_private.artifact_key(wanted, NULL, run_id) FROM (
                SELECT run_id FROM ledger_private.rounds WHERE artifact = wanted
                UNION SELECT run_id FROM ledger_private.verdicts WHERE artifact = wanted
            ) AS named
        );
    END IF;
    runs := ARRAY(
        SELECT run_id FROM ledger_private.accepted_artifacts WHERE artifact_key = ANY (keys)
        GROUP BY run_id ORDER BY max(recorded_at) DESC
    );
    FOREACH run IN ARRAY runs LOOP
        RETURN QUERY SELECT run, found.* FROM ledger.rejections_of(run) AS found;
        IF NOT FOUND THEN
            RETURN NEXT;
        END IF;
    END LOOP;
    IF runs = '{}' THEN
        RETURN QUERY SELECT run_id::text COLLATE "default", NULL::text, NULL::integer, NULL::text FROM (
            SELECT run_id, recorded_at FROM ledger_private.rounds WHERE artifact_key = ANY (keys)
            UNION ALL SELECT run_id, recorded_at FROM ledger_private.reviews WHERE named_key = ANY (keys)
        ) AS tried
        GROUP BY run_id ORDER BY max(recorded_at) DESC LIMIT 3;
    END IF;
END
$$;

-- The runs whose open round waits for this reviewer, the oldest first.
CREATE FUNCTION ledger.runs_waiting_for(reviewer text, most integer) RETURNS SETOF text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT run_id FROM ledger.waiting_runs
    WHERE status = 'reviewing' AND NOT overdue AND reviewer = ANY (waiting_for) ORDER BY since, run_id LIMIT most;
END
$$;

-- A page of runs, newest first, for a writer too. Times are in microseconds. NULL leaves a filter out.
CREATE FUNCTION ledger.list_runs(
    statuses text[], wanted_labels text, since_micros bigint, before_micros bigint, before_run text, most integer
) RETURNS TABLE (
    run_id text, status text, reason text, contested boolean, round integer, artifact text, rework_count integer,
    labels text, recorded bigint, changed bigint, occurred bigint
)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off
SET plan_cache_mode = force_custom_plan SET enable_sort = on AS $$
#variable_conflict use_column
DECLARE
    oldest timestamptz := coalesce('epoch'::timestamptz + (since_micros || ' microseconds')::interval, '-infinity');
    newest timestamptz := coalesce('epoch'::timestamptz + (before_micros || ' microseconds')::interval, 'infinity');
    wanted jsonb := wanted_labels;
    few text[];
    page text[];
BEGIN
    -- While the undecided runs are few, it is quickest to sort their own list. Otherwise the index gives the order,
    -- which the planner would not choose, since it takes every filter here for rare.
    IF NOT statuses && '{accepted,failed}' THEN
        SELECT CASE WHEN count(*) < 2000 THEN coalesce(array_agg(run_id), '{}') END INTO few
        FROM (SELECT run_id FROM ledger_private.undecided LIMIT 2000) AS some_runs;
    END IF;
    PERFORM set_config('enable_sort', (few IS NOT NULL)::text, true);
    SELECT array_agg(run_id) INTO page FROM (
        SELECT run_id FROM ledger_private.runs AS run
        WHERE (few IS NULL OR run_id = ANY (few)) AND (occurred_at, run_id) < (newest, before_run)
          AND occurred_at >= oldest AND coalesce(labels, '{}') @> wanted
          AND (statuses IS NULL OR coalesce(
              (SELECT status FROM ledger_private.status_changes WHERE run_id = run.run_id ORDER BY seq DESC LIMIT 1),
              'reviewing'
          ) = ANY (statuses))
        ORDER BY occurred_at DESC, run_id DESC LIMIT most
    ) AS found;
    PERFORM set_config('enable_sort', 'on', true);
    RETURN QUERY
    SELECT run_id::text COLLATE "default", status, reason, contested, round, artifact, rework_count, labels::text,
           ledger_private.micros(recorded_at), ledger_private.micros(status_since), ledger_private.micros(occurred_at)
    FROM ledger.runs AS run WHERE run_id = ANY (page) ORDER BY 11 DESC, run.run_id DESC;
END
$$;

-- So that a writer can tell a reviewer who is absent from one who is misspelt.
CREATE FUNCTION ledger.has_reviewer(reviewer text) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM FROM ledger_private.reviews WHERE reviewer_agent_id = reviewer LIMIT 1;
    RETURN FOUND;
END
$$;

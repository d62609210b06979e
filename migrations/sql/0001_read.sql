-- Writers hold no privilege on any table, so they read a run through these.

CREATE FUNCTION ledger.read_run(run text, from_seq integer) RETURNS SETOF ledger.events
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT * FROM ledger.events WHERE run_id = run AND seq >= from_seq ORDER BY seq;
END
$$;

CREATE FUNCTION ledger.read_runs(runs text[]) RETURNS SETOF ledger.events
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT * FROM ledger.events WHERE run_id = ANY (runs) ORDER BY run_id, seq;
END
$$;

-- Waits for the run's lock, then reads what was committed meanwhile.
CREATE FUNCTION ledger.lock_run(run text, from_seq integer) RETURNS SETOF ledger.events
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
    PERFORM FROM ledger.events WHERE run_id = run AND seq = 1 FOR NO KEY UPDATE;
    RETURN QUERY SELECT * FROM ledger.read_run(run, from_seq);
END
$$;

CREATE FUNCTION ledger.overdue_runs() RETURNS SETOF text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT run_id FROM ledger.waiting_runs WHERE overdue ORDER BY run_id;
END
$$;

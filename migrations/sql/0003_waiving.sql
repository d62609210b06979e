-- Whether a run has, or had when someone waived it, an exception that spans runs. A writer cannot read the views.
CREATE FUNCTION ledger.has_rejection(run text, wanted text) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    PERFORM ledger.require_filled();
    PERFORM 1 FROM ledger_private.waivers WHERE run_id = run AND exception_id = wanted;
    IF NOT FOUND THEN
        PERFORM 1 FROM ledger_private.rejections WHERE run_id = run AND id = wanted;
    END IF;
    RETURN FOUND;
END
$$;

-- `migrate` fills a changed projection after its commit, while writers go on. Until then no reader gets an answer.

-- Meanwhile every public view is a call of this. Being immutable, it fails as a query is planned, whatever its filter.
CREATE FUNCTION ledger_private.refuse_unfilled() RETURNS boolean
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RAISE EXCEPTION 'The ledger''s views are not filled yet. Wait for `review-ledger migrate`, or run it again.'
        USING ERRCODE = 'LG004';
END
$$;

-- For whatever reads the tables behind the views.
CREATE FUNCTION ledger.require_filled() RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM ledger_private.projection_files WHERE NOT filled) THEN
        RETURN ledger_private.refuse_unfilled();
    END IF;
    RETURN true;
END
$$;

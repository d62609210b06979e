-- A token may be confined to the runs of some gates. It then answers only for the `seats` that it speaks for.
ALTER TABLE ledger_private.credentials
    ADD COLUMN gates text[] NOT NULL DEFAULT '{}',
    ADD COLUMN seats text[] NOT NULL DEFAULT '{}',
    DROP CONSTRAINT credentials_role_check,
    ADD CHECK (role IN ('auditor', 'approver', 'reviewer', 'orchestrator', 'deployer'));

DROP FUNCTION ledger.bearer;
CREATE FUNCTION ledger.bearer(credential text, wanted_kind text)
RETURNS TABLE (bearer_name text, bearer_role text, bearer_gates text[], bearer_seats text[])
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY SELECT name, role, gates, seats FROM ledger_private.credentials
    WHERE hash = decode(credential, 'hex') AND kind = wanted_kind AND expires_at > now();
END
$$;

-- Who may use the pages and the API. Only hashes are stored, and each is of 256 random bits.

CREATE TABLE ledger_private.credentials (
    hash bytea PRIMARY KEY,
    kind text NOT NULL CHECK (kind IN ('token', 'link', 'session')),
    name text NOT NULL,
    role text NOT NULL CHECK (role IN ('auditor', 'approver', 'reviewer', 'orchestrator')),
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL DEFAULT 'infinity'
);

-- The owner makes tokens. A server, which is a writer, can make only what soon expires.
CREATE FUNCTION ledger.add_link(link text, person text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO ledger_private.credentials
    VALUES (decode(link, 'hex'), 'link', person, 'approver', now(), now() + interval '1 hour') ON CONFLICT DO NOTHING;
END
$$;

CREATE FUNCTION ledger.bearer(credential text, wanted_kind text) RETURNS TABLE (bearer_name text, bearer_role text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY SELECT name, role FROM ledger_private.credentials
    WHERE hash = decode(credential, 'hex') AND kind = wanted_kind AND expires_at > now();
END
$$;

-- A link works once. The lock makes a revocation wait, so that it also ends this session.
CREATE FUNCTION ledger.sign_in(credential text, wanted_kind text, session text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    LOCK ledger_private.credentials IN SHARE ROW EXCLUSIVE MODE;
    DELETE FROM ledger_private.credentials WHERE expires_at <= now();
    INSERT INTO ledger_private.credentials
    SELECT decode(session, 'hex'), 'session', name, role, now(), now() + interval '12 hours'
    FROM ledger_private.credentials WHERE hash = decode(credential, 'hex') AND kind = wanted_kind AND kind <> 'session'
    ON CONFLICT DO NOTHING;
    DELETE FROM ledger_private.credentials WHERE hash = decode(credential, 'hex') AND kind = 'link' AND kind = wanted_kind;
END
$$;

CREATE FUNCTION ledger.sign_out(session text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    DELETE FROM ledger_private.credentials WHERE hash = decode(session, 'hex') AND kind = 'session';
END
$$;

-- A writer can append any JSON, and `verify` will name it. Until then it must not make a view fail, so the views read
-- lists, numbers and times through these.

CREATE OR REPLACE FUNCTION ledger_private.list(value jsonb) RETURNS jsonb LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN jsonb_typeof(value) = 'array' THEN value END;

CREATE OR REPLACE FUNCTION ledger_private.list(value json) RETURNS json LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN json_typeof(value) = 'array' THEN value END;

-- NULL unless double precision can hold it.
CREATE OR REPLACE FUNCTION ledger_private.bounded(value numeric) RETURNS numeric LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN value BETWEEN 5e-324 AND 1e300 OR value = 0 THEN value END;

-- NULL unless it is a number that a score or a weight can be.
CREATE OR REPLACE FUNCTION ledger_private.number(value jsonb) RETURNS numeric LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN value BETWEEN '-1e18' AND '-5e-324' OR value BETWEEN '5e-324' AND '1e18' OR value = '0' THEN value::numeric END;

-- NULL unless it is a time as the library writes one. The day is added, since a cast would fail on 30 February.
-- It is not inlined, so an append without a time pays nothing for it.
CREATE OR REPLACE FUNCTION ledger_private.moment(value text) RETURNS timestamptz
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    RETURN CASE WHEN value ~ '^[1-9][0-9]{3}-(?:0[1-9]|1[0-2])-[0-3][0-9]T(?:[01][0-9]|2[0-3])(?::[0-5][0-9]){2}(?:\.[0-9]{6})?\+00:00$'
        THEN overlay(value PLACING '01' FROM 9)::timestamptz + (substr(value, 9, 2)::integer - 1) * interval '24 hours'
    END;
END
$$;

-- A time within what Python can hold, even if it was altered.
CREATE OR REPLACE FUNCTION ledger_private.showable(value timestamptz) RETURNS timestamptz LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN least(greatest(value, 'epoch'), '9998-12-31 00:00+00');

-- NULL unless it is a number that tokens, a cost or seconds can be.
CREATE OR REPLACE FUNCTION ledger_private.amount(value jsonb) RETURNS numeric LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN value BETWEEN '0' AND '1e12' THEN trim_scale(round(value::numeric, 12)) END;

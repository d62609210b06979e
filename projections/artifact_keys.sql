-- Two rounds are about one artifact if their keys are equal. A digest is the same in every run, in either case and
-- whatever name stands before it. Any other artifact, such as v1, is the same only within its gate, or else its run.
-- It is not inlined, so an append without an artifact pays nothing for it.
CREATE OR REPLACE FUNCTION ledger_private.artifact_key(artifact text, gate text, run text) RETURNS uuid
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    digits text := split_part(artifact, ':', -1) COLLATE "C";
BEGIN
    RETURN md5(
        coalesce(gate, '') || chr(10) ||
        CASE WHEN octet_length(digits) IN (40, 64) AND ltrim(digits, '0123456789abcdefABCDEF') = '' THEN lower(digits COLLATE "C")
             WHEN gate IS NULL THEN run || chr(10) || artifact
             ELSE artifact
        END
    );
END
$$;

-- Whether it starts with this text; or its part after any name does, in either case.
CREATE OR REPLACE FUNCTION ledger_private.starts_like(artifact text, start text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN starts_with(artifact, start) OR starts_with(lower(split_part(artifact, ':', -1) COLLATE "C"), lower(start COLLATE "C"));

-- No trigger fires on INSERT, so appending pays nothing for these.

CREATE FUNCTION ledger_private.refuse_change() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    redacted boolean;
BEGIN
    IF TG_OP = 'UPDATE' AND NEW.prose IS NULL
        AND (NEW.run_id, NEW.seq, NEW.type, NEW.version, NEW.recorded_at, NEW.facts::text, NEW.prose_digest, NEW.hash)
        IS NOT DISTINCT FROM
            (OLD.run_id, OLD.seq, OLD.type, OLD.version, OLD.recorded_at, OLD.facts::text, OLD.prose_digest, OLD.hash)
    THEN
        -- By the trigger's own table, which on Citus is the shard.
        EXECUTE format(
            'SELECT EXISTS (SELECT FROM %s WHERE run_id = $1 AND seq > $2 AND type = ''text.redacted'')',
            TG_RELID::regclass
        ) INTO redacted USING OLD.run_id, OLD.seq;
        IF redacted THEN
            RETURN NEW;
        END IF;
    END IF;
    RAISE EXCEPTION 'ledger.events is append-only: % is refused', TG_OP
        USING ERRCODE = 'insufficient_privilege',
              HINT = 'Annotate a run to correct it, or redact it to erase its text.';
END
$$;

CREATE TRIGGER refuse_update BEFORE UPDATE ON ledger.events
FOR EACH ROW EXECUTE FUNCTION ledger_private.refuse_change();

CREATE TRIGGER refuse_removal BEFORE DELETE OR TRUNCATE ON ledger.events
FOR EACH STATEMENT EXECUTE FUNCTION ledger_private.refuse_change();

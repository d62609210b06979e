CREATE TABLE ledger_private.subscriptions (name text COLLATE "C" PRIMARY KEY, types text[] NOT NULL);

-- Filled in the appending transaction, so no order of commits and no restore can make a subscriber skip an event.
CREATE TABLE ledger_private.outbox (
    run_id text COLLATE "C", seq integer, subscriber text COLLATE "C",
    PRIMARY KEY (run_id, seq, subscriber)
);
-- For one subscriber's backlog, in the order of delivery.
CREATE INDEX outbox_by_subscriber ON ledger_private.outbox (subscriber, run_id, seq);

-- Returns whether the subscriber is now registered for exactly these types.
CREATE FUNCTION ledger.subscribe(subscriber_name text, event_types text[]) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO ledger_private.subscriptions VALUES (subscriber_name, event_types) ON CONFLICT DO NOTHING;
    RETURN (SELECT types = event_types FROM ledger_private.subscriptions WHERE name = subscriber_name);
END
$$;

CREATE FUNCTION ledger.unsubscribe(subscriber_name text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    DELETE FROM ledger_private.subscriptions WHERE name = subscriber_name;
    DELETE FROM ledger_private.outbox WHERE subscriber = subscriber_name;
END
$$;

CREATE FUNCTION ledger.pending(subscriber_name text, after_run text, after_seq integer, most integer)
RETURNS SETOF ledger.events
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    wanted text[] := (SELECT types FROM ledger_private.subscriptions WHERE name = subscriber_name);
BEGIN
    IF wanted IS NULL THEN
        RAISE EXCEPTION 'There is no subscriber %. Call subscribe first.', quote_literal(subscriber_name)
            USING ERRCODE = 'LG002';
    END IF;
    -- The types are checked again: an append in flight may have queued rows for an earlier subscriber of this name.
    RETURN QUERY
    SELECT events.* FROM ledger_private.outbox JOIN ledger.events USING (run_id, seq)
    WHERE subscriber = subscriber_name AND (outbox.run_id, outbox.seq) > (after_run, after_seq)
      AND events.run_id >= after_run AND events.type = ANY (wanted)
    ORDER BY outbox.run_id, outbox.seq LIMIT most;
END
$$;

CREATE FUNCTION ledger.acknowledge(subscriber_name text, run text, event_seq integer) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    DELETE FROM ledger_private.outbox WHERE run_id = run AND seq = event_seq AND subscriber = subscriber_name;
END
$$;

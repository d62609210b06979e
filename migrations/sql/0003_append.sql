-- Rules 3 records each change to a run's exceptions as an event. Under earlier rules the same changes are only implied.
-- They are kept here, under the seq of the event that implies them. They are in no chain, and `rebuild` works them out.
-- In a batch, such an event follows that one, and has version 0.
CREATE TABLE ledger_private.implied_events (
    run_id text COLLATE "C" NOT NULL, seq integer NOT NULL, type text NOT NULL, facts json NOT NULL
);
CREATE UNIQUE INDEX implied_events_key ON ledger_private.implied_events (run_id, seq, (facts ->> 'id'));

-- A gate's history is the stream of chr(31) and its name. Within append, the current user is the ledger's owner.
CREATE FUNCTION ledger_private.require_owner() RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT pg_has_role(session_user, current_user, 'MEMBER') THEN
        RAISE EXCEPTION 'only the ledger''s owner may set a gate' USING ERRCODE = 'insufficient_privilege';
    END IF;
END
$$;

-- Appends to one run, if its head is still the one that the caller decided on. After `not_after` only a
-- deadline.passed is appended, and before it only anything else.
-- Returns 'conflict', 'overdue', 'early', or the new head's hash in hex and the time in microseconds.
CREATE OR REPLACE FUNCTION ledger.append(
    library_schema text, run text, head_seq integer, head_hash bytea, not_after bigint, batch text
) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    lines text[] := string_to_array(batch, E'\n', '');
    next_seq integer := head_seq;
    chain bytea;
    digest bytea;
    moment timestamptz;
    micros bigint;
    appended text[];
BEGIN
    IF library_schema IS DISTINCT FROM ledger.schema_version() THEN
        PERFORM ledger_private.require_schema(library_schema);
    END IF;
    IF run ^@ chr(31) THEN
        PERFORM ledger_private.require_owner();
    END IF;
    IF head_seq IS DISTINCT FROM 0 THEN
        -- The first row is the run's lock. An append that got in while we waited for it shows as a duplicate key.
        SELECT head.hash INTO chain
        FROM ledger.events AS first_event, ledger.events AS head
        WHERE first_event.run_id = run AND first_event.seq = 1 AND head.run_id = run AND head.seq = head_seq
        FOR NO KEY UPDATE OF first_event;
        IF NOT FOUND OR chain IS DISTINCT FROM head_hash THEN
            RETURN 'conflict';
        END IF;
    ELSIF lines[1] = 'run.opened' AND lines[2]::integer < 3 THEN
        -- It would be under earlier rules, and `verify` could not tell it from a run of that time.
        PERFORM ledger_private.refuse('an earlier version of run.opened');
    END IF;

    moment := clock_timestamp();
    micros := ledger_private.micros(moment);
    IF (micros > not_after) <> (lines[1] = 'deadline.passed') THEN
        RETURN CASE WHEN micros > not_after THEN 'overdue' ELSE 'early' END;
    END IF;

    FOR line IN 1 .. cardinality(lines) BY 4 LOOP
        IF lines[line + 1] = '0' THEN
            INSERT INTO ledger_private.implied_events
            VALUES (run, next_seq, lines[line], ledger_private.readable(lines[line + 2]));
            appended := appended || lines[line];
            CONTINUE;
        END IF;
        next_seq := next_seq + 1;
        digest := ledger_private.digest(lines[line + 3]);
        chain := ledger_private.event_hash(
            chain, run, next_seq, lines[line], lines[line + 1]::integer, micros, digest, lines[line + 2]
        );
        INSERT INTO ledger.events VALUES (
            run, next_seq, lines[line], lines[line + 1]::integer, moment,
            ledger_private.readable(lines[line + 2]), ledger_private.readable(lines[line + 3]), digest, chain
        ) ON CONFLICT DO NOTHING;
        IF NOT FOUND THEN
            IF line = 1 THEN
                RETURN 'conflict';
            END IF;
            RAISE EXCEPTION 'run % has a gap before event %', quote_literal(run), next_seq USING ERRCODE = 'LG003';
        END IF;
        IF lines[line] = 'text.redacted' THEN
            UPDATE ledger.events SET prose = NULL WHERE run_id = run AND seq < next_seq AND prose IS NOT NULL;
        END IF;
        appended := appended || lines[line];
    END LOOP;

    appended := ledger_private.fill_run(run, head_seq, appended);
    RETURN encode(chain, 'hex') || micros::text;
END
$$;

-- Appends to many runs in one statement. A batch has the number of runs; then five lines a run: its id, its head's seq
-- and hash in hex, its deadline, and its number of events; then the events, as for ledger.append.
-- Returns a reply for each run, joined by commas: those of ledger.append, or 'busy' for a run that someone has locked.
-- It never waits for a run's lock, so it can neither hold up the others nor deadlock. Any other wait is limited.
CREATE OR REPLACE FUNCTION ledger.append_many(library_schema text, lock_milliseconds integer, batch text) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off
SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET lock_timeout = 0 AS $$
DECLARE
    lines text[] := string_to_array(batch, E'\n', '');
    first_event_line integer := 2 + 5 * lines[1]::integer;
    line integer := first_event_line;
    moment timestamptz := clock_timestamp();
    micros bigint := ledger_private.micros(moment);
    run text;
    next_seq integer;
    found_seq integer;
    new_runs text[] := '{}';
    taken text[];
    chain bytea;
    digest bytea;
    refusal text;
    replies text[] := '{}';
    rows ledger.events[] := '{}';
    implied ledger_private.implied_events[];
    runs text[] := '{}';
    seqs integer[] := '{}';
    types text[] := '{}';
BEGIN
    IF library_schema IS DISTINCT FROM ledger.schema_version() THEN
        PERFORM ledger_private.require_schema(library_schema);
    END IF;
    PERFORM set_config('lock_timeout', lock_milliseconds::text, true);
    FOR head IN 2 .. first_event_line - 1 BY 5 LOOP
        IF lines[head + 1] = '0' THEN
            new_runs := new_runs || lines[head];
        END IF;
    END LOOP;
    IF new_runs <> '{}' THEN
        taken := ARRAY(SELECT run_id FROM ledger.events WHERE run_id = ANY (new_runs) AND seq = 1);
    END IF;

    FOR head IN 2 .. first_event_line - 1 BY 5 LOOP
        run := lines[head];
        next_seq := lines[head + 1]::integer;
        IF run ^@ chr(31) THEN
            PERFORM ledger_private.require_owner();
        END IF;
        IF lines[head + 1] = '0' THEN
            chain := NULL;
            refusal := CASE WHEN run = ANY (taken) THEN 'conflict' END;
            IF lines[line] = 'run.opened' AND lines[line + 1]::integer < 3 THEN
                PERFORM ledger_private.refuse('an earlier version of run.opened');
            END IF;
        ELSE
            SELECT latest.seq, latest.hash INTO found_seq, chain
            FROM ledger.events AS first_event, ledger.events AS latest
            WHERE first_event.run_id = run AND first_event.seq = 1 AND latest.run_id = run AND latest.seq >= next_seq
            ORDER BY latest.seq DESC LIMIT 1 FOR NO KEY UPDATE OF first_event SKIP LOCKED;
            refusal := CASE
                WHEN NOT FOUND THEN 'busy'
                WHEN (found_seq = next_seq AND chain = decode(lines[head + 2], 'hex')) IS NOT true THEN 'conflict'
                WHEN (micros > lines[head + 3]::bigint) <> (lines[line] = 'deadline.passed')
                    THEN CASE lines[line] WHEN 'deadline.passed' THEN 'early' ELSE 'overdue' END
            END;
        END IF;
        IF refusal IS NULL THEN
            FOR event IN line .. line + 4 * lines[head + 4]::integer - 1 BY 4 LOOP
                IF lines[event + 1] = '0' THEN
                    implied := array_append(implied, ROW(
                        run, next_seq, lines[event], ledger_private.readable(lines[event + 2])
                    )::ledger_private.implied_events);
                    CONTINUE;
                END IF;
                next_seq := next_seq + 1;
                digest := ledger_private.digest(lines[event + 3]);
                chain := ledger_private.event_hash(
                    chain, run, next_seq, lines[event], lines[event + 1]::integer, micros, digest, lines[event + 2]
                );
                rows := array_append(rows, ROW(
                    run, next_seq, lines[event], lines[event + 1]::integer, moment,
                    ledger_private.readable(lines[event + 2]), ledger_private.readable(lines[event + 3]), digest, chain
                )::ledger.events);
                runs := array_append(runs, run);
                seqs := array_append(seqs, next_seq);
                types := array_append(types, lines[event]);
            END LOOP;
        END IF;
        replies := array_append(replies, coalesce(refusal, encode(chain, 'hex') || micros::text));
        line := line + 4 * lines[head + 4]::integer;
    END LOOP;

    IF 'text.redacted' = ANY (types) THEN
        PERFORM ledger_private.refuse('a redaction among other appends');
    END IF;
    -- Should an append have got in between a look at a head and its lock, the key refuses the whole batch.
    INSERT INTO ledger.events SELECT * FROM unnest(rows);
    types := ledger_private.fill_events(runs, seqs, types);
    IF implied IS NOT NULL THEN
        INSERT INTO ledger_private.implied_events SELECT * FROM unnest(implied);
        FOR run, next_seq IN SELECT DISTINCT run_id, seq FROM unnest(implied) LOOP
            INSERT INTO ledger_private.exceptions
            SELECT * FROM ledger_private.exceptions_source WHERE run_id = run AND seq = next_seq;
        END LOOP;
    END IF;
    RETURN array_to_string(replies, ',');
END
$$;

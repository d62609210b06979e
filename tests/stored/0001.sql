SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA ledger;
CREATE SCHEMA ledger_private;
CREATE FUNCTION ledger.acknowledge(subscriber_name text, run text, event_seq integer) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    DELETE FROM ledger_private.outbox WHERE run_id = run AND seq = event_seq AND subscriber = subscriber_name;
END
$$;
CREATE FUNCTION ledger.append(library_schema text, run text, head_seq integer, head_hash bytea, not_after bigint, batch text) RETURNS text
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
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
    IF head_seq IS DISTINCT FROM 0 THEN
        -- The first row is the run's lock. An append that got in while we waited for it shows as a duplicate key.
        SELECT head.hash INTO chain
        FROM ledger.events AS first_event, ledger.events AS head
        WHERE first_event.run_id = run AND first_event.seq = 1 AND head.run_id = run AND head.seq = head_seq
        FOR NO KEY UPDATE OF first_event;
        IF NOT FOUND OR chain IS DISTINCT FROM head_hash THEN
            RETURN 'conflict';
        END IF;
    END IF;
    moment := clock_timestamp();
    micros := ledger_private.micros(moment);
    IF micros > not_after THEN
        RETURN 'overdue';
    END IF;
    FOR line IN 1 .. cardinality(lines) BY 4 LOOP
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
CREATE FUNCTION ledger.append_runs(library_schema text, runs text[], counts integer[], batch text) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    lines text[] := string_to_array(batch, E'\n', '');
    moment timestamptz := clock_timestamp();
    micros bigint := ledger_private.micros(moment);
    line integer := 1;
    rows ledger.events[];
    appended text[];
    chain bytea;
    digest bytea;
BEGIN
    PERFORM ledger_private.require_schema(library_schema);
    FOR run IN 1 .. cardinality(runs) LOOP
        chain := NULL;
        FOR seq IN 1 .. counts[run] LOOP
            digest := ledger_private.digest(lines[line + 3]);
            chain := ledger_private.event_hash(
                chain, runs[run], seq, lines[line], lines[line + 1]::integer, micros, digest, lines[line + 2]
            );
            rows[line / 4 + 1] := ROW(
                runs[run], seq, lines[line], lines[line + 1]::integer, moment,
                ledger_private.readable(lines[line + 2]), ledger_private.readable(lines[line + 3]), digest, chain
            )::ledger.events;
            IF array_position(appended, lines[line]) IS NULL THEN
                appended := appended || lines[line];
            END IF;
            line := line + 4;
        END LOOP;
    END LOOP;
    INSERT INTO ledger.events SELECT * FROM unnest(rows);
    appended := ledger_private.fill_runs(runs, 0, appended);
END
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE ledger.events (
    run_id text NOT NULL COLLATE pg_catalog."C",
    seq integer NOT NULL,
    type text NOT NULL,
    version integer NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    facts json NOT NULL,
    prose json,
    prose_digest bytea,
    hash bytea NOT NULL
);
CREATE FUNCTION ledger.lock_run(run text, from_seq integer) RETURNS SETOF ledger.events
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    PERFORM FROM ledger.events WHERE run_id = run AND seq = 1 FOR NO KEY UPDATE;
    RETURN QUERY SELECT * FROM ledger.read_run(run, from_seq);
END
$$;
CREATE FUNCTION ledger.overdue_runs() RETURNS SETOF text
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN QUERY SELECT run_id FROM ledger.waiting_runs WHERE overdue ORDER BY run_id;
END
$$;
CREATE FUNCTION ledger.pending(subscriber_name text, after_run text, after_seq integer, most integer) RETURNS SETOF ledger.events
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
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
CREATE FUNCTION ledger.read_run(run text, from_seq integer) RETURNS SETOF ledger.events
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN QUERY SELECT * FROM ledger.events WHERE run_id = run AND seq >= from_seq ORDER BY seq;
END
$$;
CREATE FUNCTION ledger.read_runs(runs text[]) RETURNS SETOF ledger.events
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN QUERY SELECT * FROM ledger.events WHERE run_id = ANY (runs) ORDER BY run_id, seq;
END
$$;
CREATE FUNCTION ledger.schema_version() RETURNS text
    LANGUAGE sql STABLE
    RETURN '0001'::text;
CREATE FUNCTION ledger.subscribe(subscriber_name text, event_types text[]) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    INSERT INTO ledger_private.subscriptions VALUES (subscriber_name, event_types) ON CONFLICT DO NOTHING;
    RETURN (SELECT types = event_types FROM ledger_private.subscriptions WHERE name = subscriber_name);
END
$$;
CREATE FUNCTION ledger.unsubscribe(subscriber_name text) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    DELETE FROM ledger_private.subscriptions WHERE name = subscriber_name;
    DELETE FROM ledger_private.outbox WHERE subscriber = subscriber_name;
END
$$;
CREATE FUNCTION ledger_private.digest(content text) RETURNS bytea
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN sha256(convert_to(content, 'UTF8'::name));
CREATE FUNCTION ledger_private.event_hash(previous bytea, run_id text, seq integer, type text, version integer, micros bigint, prose_digest bytea, facts text) RETURNS bytea
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN ledger_private.digest(concat_ws('
'::text, COALESCE(encode(previous, 'hex'::text), ''::text), run_id, seq, type, version, micros, COALESCE(encode(prose_digest, 'hex'::text), ''::text), facts));
CREATE FUNCTION ledger_private.fill_run(run text, after_seq integer, types text[]) RETURNS text[]
    LANGUAGE plpgsql
    AS $_$
BEGIN
    IF types = '{review.submitted}' THEN
        INSERT INTO ledger_private.reviews SELECT * FROM ledger_private.reviews_source WHERE run_id = run AND seq > after_seq;
    ELSE
        IF types && ARRAY['round.closed'] THEN INSERT INTO ledger_private.verdicts SELECT * FROM ledger_private.verdicts_source WHERE run_id = run AND seq > after_seq; END IF;
IF types && ARRAY['human.decided'] THEN INSERT INTO ledger_private.human_decisions SELECT * FROM ledger_private.human_decisions_source WHERE run_id = run AND seq > after_seq; END IF;
IF types && ARRAY['review.submitted'] THEN INSERT INTO ledger_private.reviews SELECT * FROM ledger_private.reviews_source WHERE run_id = run AND seq > after_seq; END IF;
IF types && ARRAY['run.released'] THEN INSERT INTO ledger_private.releases SELECT * FROM ledger_private.releases_source WHERE run_id = run AND seq > after_seq; END IF;
IF types && ARRAY['run.annotated'] THEN INSERT INTO ledger_private.annotations SELECT * FROM ledger_private.annotations_source WHERE run_id = run AND seq > after_seq; END IF;
IF types && ARRAY['deadline.passed', 'human.decided', 'round.closed', 'round.opened'] THEN INSERT INTO ledger_private.status_changes SELECT * FROM ledger_private.status_changes_source WHERE run_id = run AND seq > after_seq; END IF;
IF types && ARRAY['round.opened'] THEN INSERT INTO ledger_private.rounds SELECT * FROM ledger_private.rounds_source WHERE run_id = run AND seq > after_seq; END IF;
IF types && ARRAY['review.errored'] THEN INSERT INTO ledger_private.review_errors SELECT * FROM ledger_private.review_errors_source WHERE run_id = run AND seq > after_seq; END IF;
IF types && ARRAY['rework.attributed', 'rework.reattributed'] THEN INSERT INTO ledger_private.rework_attributions SELECT * FROM ledger_private.rework_attributions_source WHERE run_id = run AND seq > after_seq; END IF;
IF types && ARRAY['check.recorded'] THEN INSERT INTO ledger_private.checks SELECT * FROM ledger_private.checks_source WHERE run_id = run AND seq > after_seq; END IF;
IF types && ARRAY['rework.requested'] THEN INSERT INTO ledger_private.rework_counts SELECT * FROM ledger_private.rework_counts_source WHERE run_id = run AND seq > after_seq; END IF;
IF types && ARRAY['run.opened'] THEN INSERT INTO ledger_private.runs SELECT * FROM ledger_private.runs_source WHERE run_id = run AND seq > after_seq; END IF;
        IF after_seq = 0 THEN
            INSERT INTO ledger_private.undecided SELECT run_id FROM ledger_private.undecided_source WHERE run_id = run;
        ELSIF types && '{round.closed,deadline.passed,human.decided}' THEN
            PERFORM 1 FROM ledger_private.undecided_source WHERE run_id = run;
            IF NOT FOUND THEN
                DELETE FROM ledger_private.undecided WHERE run_id = run;
            END IF;
        END IF;
    END IF;
    PERFORM FROM ledger_private.subscriptions WHERE subscriptions.types && $3;
    IF FOUND THEN
        INSERT INTO ledger_private.outbox SELECT run_id, seq, name
        FROM ledger.events JOIN ledger_private.subscriptions ON type = ANY (subscriptions.types) WHERE run_id = run AND seq > after_seq;
    END IF;
    RETURN types;
END
$_$;
CREATE FUNCTION ledger_private.fill_runs(runs text[], after_seq integer, types text[]) RETURNS text[]
    LANGUAGE plpgsql
    AS $_$
BEGIN
    IF types = '{review.submitted}' THEN
        INSERT INTO ledger_private.reviews SELECT * FROM ledger_private.reviews_source WHERE run_id = ANY (runs) AND seq > after_seq;
    ELSE
        IF types && ARRAY['round.closed'] THEN INSERT INTO ledger_private.verdicts SELECT * FROM ledger_private.verdicts_source WHERE run_id = ANY (runs) AND seq > after_seq; END IF;
IF types && ARRAY['human.decided'] THEN INSERT INTO ledger_private.human_decisions SELECT * FROM ledger_private.human_decisions_source WHERE run_id = ANY (runs) AND seq > after_seq; END IF;
IF types && ARRAY['review.submitted'] THEN INSERT INTO ledger_private.reviews SELECT * FROM ledger_private.reviews_source WHERE run_id = ANY (runs) AND seq > after_seq; END IF;
IF types && ARRAY['run.released'] THEN INSERT INTO ledger_private.releases SELECT * FROM ledger_private.releases_source WHERE run_id = ANY (runs) AND seq > after_seq; END IF;
IF types && ARRAY['run.annotated'] THEN INSERT INTO ledger_private.annotations SELECT * FROM ledger_private.annotations_source WHERE run_id = ANY (runs) AND seq > after_seq; END IF;
IF types && ARRAY['deadline.passed', 'human.decided', 'round.closed', 'round.opened'] THEN INSERT INTO ledger_private.status_changes SELECT * FROM ledger_private.status_changes_source WHERE run_id = ANY (runs) AND seq > after_seq; END IF;
IF types && ARRAY['round.opened'] THEN INSERT INTO ledger_private.rounds SELECT * FROM ledger_private.rounds_source WHERE run_id = ANY (runs) AND seq > after_seq; END IF;
IF types && ARRAY['review.errored'] THEN INSERT INTO ledger_private.review_errors SELECT * FROM ledger_private.review_errors_source WHERE run_id = ANY (runs) AND seq > after_seq; END IF;
IF types && ARRAY['rework.attributed', 'rework.reattributed'] THEN INSERT INTO ledger_private.rework_attributions SELECT * FROM ledger_private.rework_attributions_source WHERE run_id = ANY (runs) AND seq > after_seq; END IF;
IF types && ARRAY['check.recorded'] THEN INSERT INTO ledger_private.checks SELECT * FROM ledger_private.checks_source WHERE run_id = ANY (runs) AND seq > after_seq; END IF;
IF types && ARRAY['rework.requested'] THEN INSERT INTO ledger_private.rework_counts SELECT * FROM ledger_private.rework_counts_source WHERE run_id = ANY (runs) AND seq > after_seq; END IF;
IF types && ARRAY['run.opened'] THEN INSERT INTO ledger_private.runs SELECT * FROM ledger_private.runs_source WHERE run_id = ANY (runs) AND seq > after_seq; END IF;
        IF after_seq = 0 THEN
            INSERT INTO ledger_private.undecided SELECT run_id FROM ledger_private.undecided_source WHERE run_id = ANY (runs);
        ELSIF types && '{round.closed,deadline.passed,human.decided}' THEN
            PERFORM 1 FROM ledger_private.undecided_source WHERE run_id = ANY (runs);
            IF NOT FOUND THEN
                DELETE FROM ledger_private.undecided WHERE run_id = ANY (runs);
            END IF;
        END IF;
    END IF;
    PERFORM FROM ledger_private.subscriptions WHERE subscriptions.types && $3;
    IF FOUND THEN
        INSERT INTO ledger_private.outbox SELECT run_id, seq, name
        FROM ledger.events JOIN ledger_private.subscriptions ON type = ANY (subscriptions.types) WHERE run_id = ANY (runs) AND seq > after_seq;
    END IF;
    RETURN types;
END
$_$;
CREATE FUNCTION ledger_private.micros(moment timestamp with time zone) RETURNS bigint
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN CASE WHEN isfinite(moment) THEN ((EXTRACT(epoch FROM moment) * (1000000)::numeric))::bigint ELSE (0)::bigint END;
CREATE FUNCTION ledger_private.readable(document text) RETURNS json
    LANGUAGE sql IMMUTABLE
    RETURN CASE WHEN ((strpos(document, '\u'::text) = 0) OR ((document)::jsonb IS NOT NULL)) THEN (document)::json ELSE NULL::json END;
CREATE FUNCTION ledger_private.refuse_change() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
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
$_$;
CREATE FUNCTION ledger_private.require_schema(expected text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF expected IS DISTINCT FROM ledger.schema_version() THEN
        RAISE EXCEPTION '%', ledger.schema_version() USING ERRCODE = 'LG001';
    END IF;
END
$$;
CREATE TABLE ledger_private.annotations (
    run_id text NOT NULL COLLATE pg_catalog."C",
    seq integer NOT NULL,
    recorded_at timestamp with time zone,
    round integer,
    verdict text,
    annotated_by text,
    incident text
);
CREATE TABLE ledger_private.checks (
    run_id text NOT NULL COLLATE pg_catalog."C",
    seq integer NOT NULL,
    recorded_at timestamp with time zone,
    round integer,
    criterion text,
    passed boolean,
    counted boolean,
    contested boolean,
    affected_tasks jsonb
);
CREATE TABLE ledger_private.human_decisions (
    run_id text NOT NULL COLLATE pg_catalog."C",
    seq integer NOT NULL,
    recorded_at timestamp with time zone,
    round integer,
    decision text,
    decided_by text,
    artifact text,
    targets jsonb
);
CREATE TABLE ledger_private.releases (
    run_id text NOT NULL COLLATE pg_catalog."C",
    seq integer NOT NULL,
    recorded_at timestamp with time zone,
    round integer,
    artifact text,
    approved boolean,
    accepted_artifact text,
    matches_accepted boolean,
    released_by text
);
CREATE TABLE ledger_private.reviews (
    run_id text NOT NULL COLLATE pg_catalog."C",
    seq integer NOT NULL,
    recorded_at timestamp with time zone,
    round integer,
    reviewer_agent_id text COLLATE pg_catalog."C",
    verdict text,
    confidence numeric,
    weight numeric,
    uncounted_reason text,
    contested boolean,
    replaces integer,
    artifact text,
    model text,
    prompt_id text,
    findings jsonb
);
CREATE TABLE ledger_private.status_changes (
    run_id text NOT NULL COLLATE pg_catalog."C",
    seq integer NOT NULL,
    recorded_at timestamp with time zone,
    round integer,
    status text,
    reason text
);
CREATE VIEW ledger_private.truths AS
 SELECT DISTINCT ON (annotations.run_id, annotations.round) annotations.run_id,
    annotations.round,
    annotations.verdict AS truth,
    annotations.incident,
    annotations.recorded_at
   FROM ledger_private.annotations
  WHERE (annotations.verdict IS NOT NULL)
  ORDER BY annotations.run_id, annotations.round, annotations.seq DESC;
CREATE TABLE ledger_private.verdicts (
    run_id text NOT NULL COLLATE pg_catalog."C",
    seq integer NOT NULL,
    recorded_at timestamp with time zone,
    round integer,
    outcome text,
    reason text,
    vote_accepted boolean,
    method text,
    pass_votes integer,
    fail_votes integer,
    pass_weight numeric,
    fail_weight numeric,
    disagreement boolean,
    artifact text,
    rework_targets jsonb,
    details jsonb
);
CREATE VIEW ledger.acceptance_exceptions AS
 SELECT verdicts.run_id,
    'accepted_over_dissent'::text AS kind,
    verdicts.round,
    (((verdicts.fail_votes || ' of '::text) || (verdicts.pass_votes + verdicts.fail_votes)) || ' failed it'::text) AS detail,
    verdicts.recorded_at
   FROM ledger_private.verdicts
  WHERE ((verdicts.outcome = 'accepted'::text) AND (verdicts.fail_votes > 0))
UNION ALL
 SELECT human_decisions.run_id,
    'accepted_by_person'::text AS kind,
    human_decisions.round,
    ('accepted by '::text || human_decisions.decided_by) AS detail,
    human_decisions.recorded_at
   FROM ledger_private.human_decisions
  WHERE (human_decisions.decision = 'accept'::text)
UNION ALL
 SELECT verdicts.run_id,
    'incomplete_panel'::text AS kind,
    verdicts.round,
    ('no vote from '::text || array_to_string(ARRAY( SELECT jsonb_array_elements_text((verdicts.details -> 'missing_reviewers'::text)) AS jsonb_array_elements_text), ', '::text)) AS detail,
    verdicts.recorded_at
   FROM ledger_private.verdicts
  WHERE ((verdicts.details ? 'missing_reviewers'::text) AND ( SELECT (count(*) > 0)
           FROM ledger_private.status_changes
          WHERE ((status_changes.run_id = verdicts.run_id) AND (status_changes.round = verdicts.round) AND (status_changes.status = 'accepted'::text))))
UNION ALL
 SELECT reviews.run_id,
    'contested'::text AS kind,
    reviews.round,
    (reviews.reviewer_agent_id || (' objected after acceptance'::text COLLATE "default")) AS detail,
    reviews.recorded_at
   FROM ledger_private.reviews
  WHERE reviews.contested
UNION ALL
 SELECT checks.run_id,
    'contested'::text AS kind,
    checks.round,
    (checks.criterion || ' failed after acceptance'::text) AS detail,
    checks.recorded_at
   FROM ledger_private.checks
  WHERE checks.contested
UNION ALL
 SELECT releases.run_id,
    'released_unapproved'::text AS kind,
    releases.round,
    ('shipped '::text || releases.artifact) AS detail,
    releases.recorded_at
   FROM ledger_private.releases
  WHERE (NOT releases.approved)
UNION ALL
 SELECT releases.run_id,
    'released_other_artifact'::text AS kind,
    releases.round,
    ((('shipped '::text || releases.artifact) || ', accepted '::text) || releases.accepted_artifact) AS detail,
    releases.recorded_at
   FROM ledger_private.releases
  WHERE (releases.approved AND (NOT releases.matches_accepted))
UNION ALL
 SELECT truths.run_id,
    'annotated_wrong'::text AS kind,
    truths.round,
    COALESCE(truths.incident, 'it should have failed'::text) AS detail,
    truths.recorded_at
   FROM (ledger_private.truths
     JOIN ledger_private.status_changes USING (run_id, round))
  WHERE ((truths.truth = 'fail'::text) AND (status_changes.status = 'accepted'::text));
CREATE VIEW ledger.annotations AS
 SELECT annotations.run_id,
    annotations.round,
    annotations.verdict,
    (event.prose ->> 'note'::text) AS note,
    annotations.incident,
    annotations.annotated_by,
    annotations.seq,
    annotations.recorded_at
   FROM (ledger_private.annotations
     LEFT JOIN ledger.events event USING (run_id, seq));
CREATE VIEW ledger.chain_breaks AS
 SELECT links.run_id,
    links.seq,
    links.problem,
    links.recorded_at
   FROM ( SELECT event.run_id,
            event.seq,
            event.recorded_at,
                CASE
                    WHEN ((event.seq <> 1) AND (previous.hash IS NULL)) THEN 'gap'::text
                    WHEN (event.hash <> ledger_private.event_hash(previous.hash, event.run_id, event.seq, event.type, event.version, ledger_private.micros(event.recorded_at), event.prose_digest, (event.facts)::text)) THEN 'hash'::text
                    WHEN (event.prose IS NOT NULL) THEN
                    CASE
                        WHEN (ledger_private.digest((event.prose)::text) IS DISTINCT FROM event.prose_digest) THEN 'prose_altered'::text
                        ELSE NULL::text
                    END
                    WHEN (event.prose_digest IS NOT NULL) THEN 'prose_missing'::text
                    ELSE NULL::text
                END AS problem
           FROM (ledger.events event
             LEFT JOIN ledger.events previous ON (((previous.run_id = event.run_id) AND (previous.seq = ((event.seq)::bigint - 1)))))) links
  WHERE ((links.problem IS NOT NULL) AND (NOT (EXISTS ( SELECT
           FROM ledger.events
          WHERE ((events.run_id = links.run_id) AND (events.seq > links.seq) AND (events.type = 'text.redacted'::text) AND (links.problem = 'prose_missing'::text))))));
CREATE TABLE ledger_private.rounds (
    run_id text NOT NULL COLLATE pg_catalog."C",
    seq integer NOT NULL,
    recorded_at timestamp with time zone,
    round integer,
    total_tasks integer,
    artifact text,
    panel jsonb
);
CREATE VIEW ledger.checks AS
 SELECT checks.run_id,
    checks.round,
    checks.seq,
    checks.criterion,
    checks.passed,
    checks.counted,
    (event.prose ->> 'detail'::text) AS detail,
    ARRAY( SELECT jsonb_array_elements_text(checks.affected_tasks) AS jsonb_array_elements_text) AS affected_tasks,
    ( SELECT rounds.artifact
           FROM ledger_private.rounds
          WHERE ((rounds.run_id = checks.run_id) AND (rounds.round = checks.round))) AS artifact,
    checks.recorded_at
   FROM (ledger_private.checks
     LEFT JOIN ledger.events event USING (run_id, seq));
CREATE VIEW ledger_private.votes AS
 SELECT review.run_id,
    review.seq,
    review.recorded_at,
    review.round,
    review.reviewer_agent_id,
    review.verdict,
    review.confidence,
    review.weight,
    review.uncounted_reason,
    review.contested,
    review.replaces,
    review.artifact,
    review.model,
    review.prompt_id,
    review.findings
   FROM ledger_private.reviews review
  WHERE ((review.uncounted_reason IS NULL) AND (NOT (EXISTS ( SELECT
           FROM ledger_private.reviews
          WHERE ((reviews.run_id = review.run_id) AND (reviews.replaces = review.seq) AND (reviews.replaces IS NOT NULL))))));
CREATE VIEW ledger.consensus_flags AS
 SELECT closed.run_id,
    closed.round,
        CASE
            WHEN (closed.fail_votes = 0) THEN 'pass'::text
            ELSE 'fail'::text
        END AS verdict,
    panel.reviewers,
        CASE
            WHEN (panel.shared_model OR panel.shared_prompt OR panel.shared_sources OR panel.no_independent_evidence) THEN 'dependent'::text
            ELSE 'unknown'::text
        END AS independence,
    panel.shared_model,
    panel.shared_prompt,
    panel.shared_sources,
    panel.no_independent_evidence,
    closed.artifact,
    closed.recorded_at
   FROM ledger_private.verdicts closed,
    LATERAL ( SELECT (count(*))::integer AS reviewers,
                CASE
                    WHEN (count(votes.model) > count(DISTINCT votes.model)) THEN true
                    WHEN (count(votes.model) = count(*)) THEN false
                    ELSE NULL::boolean
                END AS shared_model,
                CASE
                    WHEN (count(votes.prompt_id) > count(DISTINCT votes.prompt_id)) THEN true
                    WHEN (count(votes.prompt_id) = count(*)) THEN false
                    ELSE NULL::boolean
                END AS shared_prompt,
                CASE
                    WHEN ((count(*) FILTER (WHERE (votes.findings ? 'sources'::text)) > 1) AND ( SELECT (count(DISTINCT ROW(votes_1.seq, source.value)) > count(DISTINCT source.value))
                       FROM ledger_private.votes votes_1,
                        LATERAL jsonb_array_elements_text((votes_1.findings -> 'sources'::text)) source(value)
                      WHERE ((votes_1.run_id = closed.run_id) AND (votes_1.round = closed.round)))) THEN true
                    WHEN (count(*) FILTER (WHERE (votes.findings ? 'sources'::text)) = count(*)) THEN false
                    ELSE NULL::boolean
                END AS shared_sources,
                CASE
                    WHEN (count(*) FILTER (WHERE (votes.findings ? 'evidence_count'::text)) = 0) THEN true
                    ELSE ( SELECT
                            CASE
                                WHEN bool_and((cited.item IS NOT NULL)) THEN (NOT bool_or((cited.citers = 1)))
                                ELSE NULL::boolean
                            END AS "case"
                       FROM ( SELECT item.value AS item,
                                count(DISTINCT votes_1.seq) AS citers
                               FROM ((ledger_private.votes votes_1
                                 JOIN ledger.events event USING (run_id, seq))
                                 LEFT JOIN LATERAL json_array_elements_text((event.prose -> 'evidence'::text)) item(value) ON (true))
                              WHERE ((votes_1.run_id = closed.run_id) AND (votes_1.round = closed.round) AND (votes_1.findings ? 'evidence_count'::text))
                              GROUP BY votes_1.run_id, item.value) cited)
                END AS no_independent_evidence
           FROM ledger_private.votes
          WHERE ((votes.run_id = closed.run_id) AND (votes.round = closed.round))) panel
  WHERE ((NOT closed.disagreement) AND ((closed.pass_votes + closed.fail_votes) > 1) AND ((panel.shared_model OR panel.shared_prompt OR panel.shared_sources OR panel.no_independent_evidence) IS NOT FALSE));
CREATE VIEW ledger.human_decisions AS
 SELECT human_decisions.run_id,
    human_decisions.round,
    human_decisions.decision,
    human_decisions.decided_by,
    (event.prose ->> 'reason'::text) AS reason,
    ARRAY( SELECT jsonb_array_elements_text(human_decisions.targets) AS jsonb_array_elements_text) AS targets,
    human_decisions.artifact,
    human_decisions.seq,
    human_decisions.recorded_at
   FROM (ledger_private.human_decisions
     LEFT JOIN ledger.events event USING (run_id, seq));
CREATE VIEW ledger_private.issue_mentions AS
 SELECT review.run_id,
    review.round,
    review.seq,
    review.reviewer_agent_id,
    review.recorded_at,
    ((listed.place)::integer - 1) AS place,
    ((review.findings -> 'issue_ids'::text) ->> ((listed.place)::integer - 1)) AS issue_id,
    listed.issue,
    ((review.uncounted_reason IS NULL) AND ( SELECT (count(*) = 0)
           FROM ledger_private.reviews
          WHERE ((reviews.run_id = review.run_id) AND (reviews.replaces = review.seq) AND (reviews.replaces IS NOT NULL)))) AS counted
   FROM ledger_private.reviews review,
    LATERAL jsonb_array_elements((review.findings -> 'issues'::text)) WITH ORDINALITY listed(issue, place)
  WHERE (review.findings ? 'issues'::text);
CREATE VIEW ledger.issue_mentions AS
 SELECT issue_mentions.run_id,
    issue_mentions.round,
    issue_mentions.seq,
    issue_mentions.issue_id,
    issue_mentions.reviewer_agent_id,
    issue_mentions.counted,
    (issue_mentions.issue ->> 'criterion'::text) AS criterion,
    (issue_mentions.issue ->> 'subject'::text) AS subject,
    (issue_mentions.issue ->> 'severity'::text) AS severity,
    ((issue_mentions.issue -> 'blocking'::text))::boolean AS blocking,
    (issue_mentions.issue ->> 'task_id'::text) AS task_id,
    NULLIF(((event.prose -> 'issue_changes'::text) ->> issue_mentions.place), ''::text) AS requested_change,
    issue_mentions.recorded_at
   FROM (ledger_private.issue_mentions
     LEFT JOIN ledger.events event USING (run_id, seq));
CREATE VIEW ledger.issues AS
 SELECT stated.run_id,
    stated.issue_id,
    (stated.issue ->> 'criterion'::text) AS criterion,
    (stated.issue ->> 'subject'::text) AS subject,
        CASE
            WHEN (NOT stated.counted) THEN 'uncounted'::text
            WHEN (stated.resolved_round > stated.last_round) THEN 'resolved'::text
            ELSE 'open'::text
        END AS status,
    stated.blocking,
    (stated.issue ->> 'severity'::text) AS severity,
    (stated.issue ->> 'task_id'::text) AS task_id,
    ( SELECT NULLIF(((events.prose -> 'issue_changes'::text) ->> stated.place), ''::text) AS "nullif"
           FROM ledger.events
          WHERE ((events.run_id = stated.run_id) AND (events.seq = stated.seq))) AS requested_change,
    stated.raised_by,
    stated.round,
    stated.last_round,
        CASE
            WHEN (stated.resolved_round > stated.last_round) THEN stated.resolved_round
            ELSE NULL::integer
        END AS resolved_round,
    stated.recorded_at
   FROM ( SELECT DISTINCT ON (mentions.run_id, mentions.issue_id) mentions.run_id,
            mentions.issue_id,
            mentions.issue,
            mentions.seq,
            mentions.place,
            mentions.counted,
            mentions.round AS last_round,
            mentions.resolved_round,
            bool_or(((mentions.issue -> 'blocking'::text))::boolean) OVER (PARTITION BY mentions.run_id, mentions.issue_id, mentions.counted, (mentions.round > mentions.resolved_round)) AS blocking,
            first_value(mentions.reviewer_agent_id) OVER lineage AS raised_by,
            first_value(mentions.round) OVER lineage AS round,
            first_value(mentions.recorded_at) OVER lineage AS recorded_at
           FROM ( SELECT mention.run_id,
                    mention.round,
                    mention.seq,
                    mention.reviewer_agent_id,
                    mention.recorded_at,
                    mention.place,
                    mention.issue_id,
                    mention.issue,
                    mention.counted,
                    ( SELECT max(verdicts.round) AS max
                           FROM ledger_private.verdicts
                          WHERE ((verdicts.run_id = mention.run_id) AND ((verdicts.details -> 'resolved_issue_ids'::text) ? mention.issue_id) AND mention.counted)) AS resolved_round
                   FROM ledger_private.issue_mentions mention) mentions
          WINDOW lineage AS (PARTITION BY mentions.run_id, mentions.issue_id, mentions.counted ORDER BY mentions.seq)
          ORDER BY mentions.run_id, mentions.issue_id, mentions.counted DESC, mentions.seq DESC, mentions.place DESC) stated;
CREATE VIEW ledger_private.judged_votes AS
 SELECT votes.run_id,
    votes.round,
    votes.reviewer_agent_id,
    votes.verdict,
    (votes.verdict = truths.truth) AS correct
   FROM (ledger_private.votes
     LEFT JOIN ledger_private.truths USING (run_id, round));
CREATE VIEW ledger.panel_stats AS
 SELECT agreement.rounds,
    agreement.alpha,
    panel.annotated_rounds,
    panel.panel_correct,
    ((panel.panel_correct)::double precision / (panel.annotated_rounds)::double precision) AS panel_accuracy,
    panel.unanimous_wrong,
    best.reviewer_agent_id AS best_member,
    best.annotated AS best_member_rounds,
    best.accuracy AS best_member_accuracy,
    checked.checks_rounds,
    checked.checks_accuracy
   FROM (((( SELECT count(*) AS rounds,
            (((1)::numeric - (((sum((tallies.passes + tallies.fails)) - (1)::numeric) * sum((((tallies.passes)::numeric * (tallies.fails)::numeric) / (((tallies.passes + tallies.fails) - 1))::numeric))) / NULLIF((sum(tallies.passes) * sum(tallies.fails)), (0)::numeric))))::double precision AS alpha
           FROM ( SELECT count(*) FILTER (WHERE (votes.verdict = 'pass'::text)) AS passes,
                    count(*) FILTER (WHERE (votes.verdict = 'fail'::text)) AS fails
                   FROM ledger_private.votes
                  GROUP BY votes.run_id, votes.round
                 HAVING (count(*) > 1)) tallies) agreement
     CROSS JOIN ( SELECT count(*) AS annotated_rounds,
            sum(((verdicts.vote_accepted = (truths.truth = 'pass'::text)))::integer) AS panel_correct,
            sum((((NOT verdicts.disagreement) AND ((verdicts.pass_votes + verdicts.fail_votes) > 1) AND ((verdicts.fail_votes = 0) <> (truths.truth = 'pass'::text))))::integer) AS unanimous_wrong
           FROM (ledger_private.verdicts
             JOIN ledger_private.truths USING (run_id, round))
          WHERE (verdicts.vote_accepted IS NOT NULL)) panel)
     CROSS JOIN ( SELECT count(*) AS checks_rounds,
            (avg(((gates.passed = (truths.truth = 'pass'::text)))::integer))::double precision AS checks_accuracy
           FROM (( SELECT checks.run_id,
                    checks.round,
                    bool_and(checks.passed) AS passed
                   FROM ledger_private.checks
                  WHERE checks.counted
                  GROUP BY checks.run_id, checks.round) gates
             JOIN ledger_private.truths USING (run_id, round))) checked)
     LEFT JOIN ( SELECT judged_votes.reviewer_agent_id,
            count(*) AS annotated,
            (avg((judged_votes.correct)::integer))::double precision AS accuracy
           FROM ledger_private.judged_votes
          WHERE (judged_votes.correct IS NOT NULL)
          GROUP BY judged_votes.reviewer_agent_id
          ORDER BY ((avg((judged_votes.correct)::integer))::double precision) DESC, (count(*)) DESC, judged_votes.reviewer_agent_id
         LIMIT 1) best ON (true));
CREATE VIEW ledger.releases AS
 SELECT releases.run_id,
    releases.round,
    releases.artifact,
    releases.approved,
    releases.accepted_artifact,
    releases.matches_accepted,
    releases.released_by,
    (event.prose ->> 'note'::text) AS note,
    releases.seq,
    releases.recorded_at
   FROM (ledger_private.releases
     LEFT JOIN ledger.events event USING (run_id, seq));
CREATE TABLE ledger_private.review_errors (
    run_id text NOT NULL COLLATE pg_catalog."C",
    seq integer NOT NULL,
    recorded_at timestamp with time zone,
    round integer,
    reviewer_agent_id text COLLATE pg_catalog."C",
    uncounted_reason text
);
CREATE VIEW ledger.review_errors AS
 SELECT review_errors.run_id,
    review_errors.round,
    review_errors.seq,
    review_errors.reviewer_agent_id,
    (event.prose ->> 'error'::text) AS error,
    review_errors.uncounted_reason,
    review_errors.recorded_at
   FROM (ledger_private.review_errors
     LEFT JOIN ledger.events event USING (run_id, seq));
CREATE VIEW ledger.reviewer_agreement AS
 SELECT pairs.reviewer_a,
    pairs.reviewer_b,
    pairs.shared_rounds,
    ((pairs.agreed)::double precision / (pairs.shared_rounds)::double precision) AS agreement,
    (((((pairs.shared_rounds)::numeric * pairs.agreed) - pairs.by_chance) / NULLIF((((pairs.shared_rounds * pairs.shared_rounds))::numeric - pairs.by_chance), (0)::numeric)))::double precision AS kappa,
    pairs.annotated_rounds,
        CASE
            WHEN (pairs.annotated_rounds > 0) THEN pairs.both_wrong
            ELSE NULL::bigint
        END AS both_wrong,
    ((pairs.both_wrong)::double precision / (NULLIF(pairs.annotated_rounds, 0))::double precision) AS both_wrong_rate
   FROM ( SELECT a.reviewer_a,
            b.reviewer_b,
            (sum(patterns.rounds))::bigint AS shared_rounds,
            COALESCE(sum(patterns.rounds) FILTER (WHERE (a.a_passed = b.b_passed)), (0)::numeric) AS agreed,
            ((sum((patterns.rounds * (a.a_passed)::integer)) * sum((patterns.rounds * (b.b_passed)::integer))) + (sum((patterns.rounds * ((NOT a.a_passed))::integer)) * sum((patterns.rounds * ((NOT b.b_passed))::integer)))) AS by_chance,
            (sum((patterns.rounds * ((patterns.should_pass IS NOT NULL))::integer)))::bigint AS annotated_rounds,
            (COALESCE(sum(patterns.rounds) FILTER (WHERE ((a.a_passed <> patterns.should_pass) AND (b.b_passed <> patterns.should_pass))), (0)::numeric))::bigint AS both_wrong
           FROM ( SELECT panels.reviewers,
                    panels.passes,
                    known.should_pass,
                    count(*) AS rounds
                   FROM (( SELECT votes.run_id,
                            votes.round,
                            array_agg(votes.reviewer_agent_id) AS reviewers,
                            array_agg((votes.verdict = 'pass'::text)) AS passes
                           FROM ledger_private.votes
                          GROUP BY votes.run_id, votes.round) panels
                     LEFT JOIN ( SELECT truths.run_id,
                            truths.round,
                            (truths.truth = 'pass'::text) AS should_pass
                           FROM ledger_private.truths) known USING (run_id, round))
                  GROUP BY panels.reviewers, panels.passes, known.should_pass) patterns,
            LATERAL UNNEST(patterns.reviewers, patterns.passes) a(reviewer_a, a_passed),
            LATERAL UNNEST(patterns.reviewers, patterns.passes) b(reviewer_b, b_passed)
          WHERE (a.reviewer_a < b.reviewer_b)
          GROUP BY a.reviewer_a, b.reviewer_b) pairs;
CREATE VIEW ledger.reviewer_stats AS
 SELECT reviewer_agent_id,
    COALESCE(voted.reviews, (0)::bigint) AS reviews,
    ((voted.passes)::double precision / (voted.reviews)::double precision) AS pass_rate,
    COALESCE(voted.annotated, (0)::bigint) AS annotated,
        CASE
            WHEN (voted.annotated > 0) THEN voted.correct
            ELSE NULL::bigint
        END AS correct,
    ((voted.correct)::double precision / (NULLIF(voted.annotated, 0))::double precision) AS accuracy,
    COALESCE(voted.lone_dissents, (0)::bigint) AS lone_dissents,
    COALESCE(errored.errors, (0)::bigint) AS errors,
    COALESCE(set_aside.uncounted, (0)::bigint) AS uncounted
   FROM ((( SELECT judged_votes.reviewer_agent_id,
            count(*) AS reviews,
            count(*) FILTER (WHERE (judged_votes.verdict = 'pass'::text)) AS passes,
            count(judged_votes.correct) AS annotated,
            count(*) FILTER (WHERE judged_votes.correct) AS correct,
            count(*) FILTER (WHERE (judged_votes.verdict = lone.side)) AS lone_dissents
           FROM (ledger_private.judged_votes
             LEFT JOIN ( SELECT verdicts.run_id,
                    verdicts.round,
                        CASE
                            WHEN (verdicts.pass_votes = 1) THEN 'pass'::text
                            ELSE 'fail'::text
                        END AS side
                   FROM ledger_private.verdicts
                  WHERE ((LEAST(verdicts.pass_votes, verdicts.fail_votes) = 1) AND ((verdicts.pass_votes + verdicts.fail_votes) > 2))) lone USING (run_id, round))
          GROUP BY judged_votes.reviewer_agent_id) voted
     FULL JOIN ( SELECT review_errors.reviewer_agent_id,
            count(*) AS errors
           FROM ledger_private.review_errors
          GROUP BY review_errors.reviewer_agent_id) errored USING (reviewer_agent_id))
     FULL JOIN ( SELECT reviews.reviewer_agent_id,
            count(*) AS uncounted
           FROM ledger_private.reviews
          WHERE ((reviews.uncounted_reason IS NOT NULL) OR (reviews.replaces IS NOT NULL))
          GROUP BY reviews.reviewer_agent_id) set_aside USING (reviewer_agent_id));
CREATE VIEW ledger.reviews AS
 SELECT review.run_id,
    review.round,
    review.seq,
    review.reviewer_agent_id,
    review.verdict,
    ((review.uncounted_reason IS NULL) AND (later.replaces IS NULL)) AS counted,
        CASE
            WHEN (later.replaces IS NULL) THEN review.uncounted_reason
            ELSE 'superseded'::text
        END AS uncounted_reason,
    (review.confidence)::double precision AS confidence,
    (review.weight)::double precision AS weight,
    (event.prose ->> 'summary'::text) AS summary,
    ARRAY( SELECT json_array_elements_text((event.prose -> 'evidence'::text)) AS json_array_elements_text) AS evidence,
    ARRAY( SELECT jsonb_array_elements_text((review.findings -> 'failed_criteria'::text)) AS jsonb_array_elements_text) AS failed_criteria,
    ARRAY( SELECT jsonb_array_elements_text((review.findings -> 'affected_tasks'::text)) AS jsonb_array_elements_text) AS affected_tasks,
    ARRAY( SELECT jsonb_array_elements_text((review.findings -> 'recommended_rework'::text)) AS jsonb_array_elements_text) AS recommended_rework,
    ARRAY( SELECT jsonb_array_elements_text((review.findings -> 'issue_ids'::text)) AS jsonb_array_elements_text) AS issue_ids,
    ARRAY( SELECT jsonb_array_elements_text((review.findings -> 'resolved_issue_ids'::text)) AS jsonb_array_elements_text) AS resolved_issue_ids,
    ARRAY( SELECT jsonb_array_elements_text((review.findings -> 'missing_evidence_ids'::text)) AS jsonb_array_elements_text) AS missing_evidence_ids,
    ARRAY( SELECT json_array_elements_text((event.prose -> 'requested_changes'::text)) AS json_array_elements_text) AS requested_changes,
    (review.findings ->> 'root_cause'::text) AS root_cause,
    (review.findings ->> 'source_task_id'::text) AS source_task_id,
    review.artifact,
    review.model,
    review.prompt_id,
    ARRAY( SELECT jsonb_array_elements_text((review.findings -> 'sources'::text)) AS jsonb_array_elements_text) AS sources,
    (review.findings ->> 'mode'::text) AS mode,
    review.recorded_at
   FROM ((ledger_private.reviews review
     LEFT JOIN ( SELECT DISTINCT reviews.run_id,
            reviews.replaces
           FROM ledger_private.reviews
          WHERE (reviews.replaces IS NOT NULL)) later ON (((later.run_id = review.run_id) AND (later.replaces = review.seq))))
     LEFT JOIN ledger.events event ON (((event.run_id = review.run_id) AND (event.seq = review.seq))));
CREATE TABLE ledger_private.rework_attributions (
    run_id text NOT NULL COLLATE pg_catalog."C",
    seq integer NOT NULL,
    recorded_at timestamp with time zone,
    round integer,
    corrects integer,
    target_task_id text,
    root_cause text,
    basis text,
    source_task_id text,
    introduced_by_agent_id text,
    detected_by_agent_id text,
    artifact text
);
CREATE VIEW ledger.rework_attributions AS
 SELECT first.run_id,
    first.round,
    first.target_task_id,
    (event.prose ->> 'rework_reason'::text) AS rework_reason,
    COALESCE(latest.root_cause, first.root_cause) AS root_cause,
        CASE
            WHEN (latest.corrects IS NULL) THEN first.basis
            ELSE 'human'::text
        END AS basis,
    COALESCE(latest.source_task_id, first.source_task_id) AS source_task_id,
        CASE
            WHEN (latest.corrects IS NULL) THEN first.introduced_by_agent_id
            ELSE latest.introduced_by_agent_id
        END AS introduced_by_agent_id,
    first.detected_by_agent_id,
    ARRAY( SELECT json_array_elements_text((event.prose -> 'evidence'::text)) AS json_array_elements_text) AS evidence,
    first.root_cause AS original_root_cause,
    (event.facts ->> 'category_without_disagreement'::text) AS category_without_disagreement,
    ((event.facts -> 'keywords'::text))::jsonb AS keywords,
    ARRAY( SELECT json_array_elements_text((event.facts -> 'failed_checks'::text)) AS json_array_elements_text) AS failed_checks,
    first.artifact,
    first.seq,
    first.recorded_at
   FROM ((ledger_private.rework_attributions first
     LEFT JOIN ( SELECT DISTINCT ON (rework_attributions.run_id, rework_attributions.corrects) rework_attributions.run_id,
            rework_attributions.corrects,
            rework_attributions.root_cause,
            rework_attributions.source_task_id,
            rework_attributions.introduced_by_agent_id
           FROM ledger_private.rework_attributions
          WHERE (rework_attributions.corrects IS NOT NULL)
          ORDER BY rework_attributions.run_id, rework_attributions.corrects, rework_attributions.seq DESC) latest ON (((latest.run_id = first.run_id) AND (latest.corrects = first.seq))))
     LEFT JOIN ledger.events event ON (((event.run_id = first.run_id) AND (event.seq = first.seq))))
  WHERE (first.corrects IS NULL);
CREATE VIEW ledger.rework_by_category AS
 SELECT listed.category,
    COALESCE(counted.rework_count, (0)::bigint) AS rework_count
   FROM (unnest('{requirement,implementation,test,doc,collaboration,unknown}'::text[]) WITH ORDINALITY listed(category, place)
     LEFT JOIN ( SELECT rework_attributions.root_cause AS category,
            count(*) AS rework_count
           FROM ledger.rework_attributions
          GROUP BY rework_attributions.root_cause) counted USING (category))
  ORDER BY listed.place;
CREATE VIEW ledger.rework_counts AS
 SELECT rework_attributions.run_id,
    rework_attributions.root_cause AS category,
    (count(*))::integer AS rework_count
   FROM ledger.rework_attributions
  GROUP BY rework_attributions.run_id, rework_attributions.root_cause;
CREATE VIEW ledger.rounds AS
 SELECT rounds.run_id,
    rounds.round,
    rounds.artifact,
    ARRAY( SELECT jsonb_array_elements_text(rounds.panel) AS jsonb_array_elements_text) AS panel,
    (event.prose ->> 'content'::text) AS content,
    rounds.seq,
    rounds.recorded_at
   FROM (ledger_private.rounds
     LEFT JOIN ledger.events event USING (run_id, seq));
CREATE TABLE ledger_private.rework_counts (
    run_id text NOT NULL COLLATE pg_catalog."C",
    seq integer NOT NULL,
    recorded_at timestamp with time zone,
    agent_id text
);
CREATE TABLE ledger_private.runs (
    run_id text NOT NULL COLLATE pg_catalog."C",
    seq integer,
    recorded_at timestamp with time zone,
    method text,
    min_reviewers integer,
    deadline interval,
    total_tasks integer,
    weights jsonb,
    labels jsonb
);
CREATE VIEW ledger.runs AS
 SELECT run.run_id,
    COALESCE(latest.status, 'reviewing'::text) AS status,
    latest.reason,
    (( SELECT (count(*) > 0)
           FROM ledger_private.reviews
          WHERE ((reviews.run_id = run.run_id) AND reviews.contested)) OR ( SELECT (count(*) > 0)
           FROM ledger_private.checks
          WHERE ((checks.run_id = run.run_id) AND checks.contested))) AS contested,
    opened.rounds,
    cost.total_tasks,
    cost.rework_count,
    cost.p_rework,
    ((0)::double precision - ((0.05)::double precision * cost.p_rework)) AS reward_term,
    GREATEST(opened.rounds, 1) AS round,
    COALESCE(opened.artifact, ( SELECT reviews.artifact
           FROM ledger_private.reviews
          WHERE ((reviews.run_id = run.run_id) AND (reviews.round = opened.rounds) AND (reviews.uncounted_reason IS NULL) AND (reviews.artifact IS NOT NULL))
          ORDER BY reviews.seq
         LIMIT 1)) AS artifact,
    run.recorded_at,
    COALESCE(latest.recorded_at, run.recorded_at) AS status_since,
    (run.deadline + COALESCE(
        CASE
            WHEN (run.deadline IS NOT NULL) THEN ( SELECT max(status_changes.recorded_at) AS max
               FROM ledger_private.status_changes
              WHERE ((status_changes.run_id = run.run_id) AND (status_changes.reason = 'human_rework'::text)))
            ELSE NULL::timestamp with time zone
        END, run.recorded_at)) AS deadline_at,
    run.method,
    ((event.facts -> 'policy'::text))::jsonb AS policy,
    COALESCE(run.labels, '{}'::jsonb) AS labels,
    (event.facts ->> 'trace_id'::text) AS trace_id,
    (event.prose ->> 'objective'::text) AS objective
   FROM ((((ledger_private.runs run
     LEFT JOIN ledger.events event USING (run_id, seq))
     LEFT JOIN LATERAL ( SELECT DISTINCT ON (status_changes.run_id) status_changes.run_id,
            status_changes.status,
            status_changes.reason,
            status_changes.recorded_at
           FROM ledger_private.status_changes
          WHERE (status_changes.run_id = run.run_id)
          ORDER BY status_changes.run_id DESC, status_changes.seq DESC) latest ON ((latest.run_id = run.run_id)))
     LEFT JOIN LATERAL ( SELECT (count(*))::integer AS rounds,
            (array_agg(rounds.artifact ORDER BY rounds.seq DESC))[1] AS artifact,
            COALESCE(max(rounds.total_tasks), run.total_tasks) AS total_tasks
           FROM ledger_private.rounds
          WHERE (rounds.run_id = run.run_id)) opened ON (true))
     LEFT JOIN LATERAL ( SELECT opened.total_tasks,
            (count(*))::integer AS rework_count,
                CASE
                    WHEN ((opened.total_tasks > 0) AND ( SELECT (count(*) > 0)
                       FROM ledger_private.verdicts
                      WHERE (verdicts.run_id = run.run_id))) THEN (((count(*))::double precision / (opened.total_tasks)::double precision) * (100)::double precision)
                    ELSE NULL::double precision
                END AS p_rework
           FROM ledger_private.rework_counts
          WHERE (rework_counts.run_id = run.run_id)) cost ON (true));
CREATE VIEW ledger.status_changes AS
 SELECT status_changes.run_id,
    status_changes.seq,
    status_changes.round,
    status_changes.status,
    status_changes.reason,
    status_changes.recorded_at
   FROM ledger_private.status_changes;
CREATE VIEW ledger.verdict_mismatches AS
 SELECT closed.run_id,
    closed.round,
    closed.vote_accepted AS recorded_accepted,
    due.accepted AS recomputed_accepted,
    closed.pass_votes AS recorded_pass_votes,
    due.pass_votes AS recomputed_pass_votes,
    closed.fail_votes AS recorded_fail_votes,
    due.fail_votes AS recomputed_fail_votes,
    closed.outcome,
    closed.seq,
    closed.recorded_at
   FROM (ledger_private.verdicts closed
     LEFT JOIN LATERAL ( SELECT (tallies.passes)::integer AS pass_votes,
            (tallies.fails)::integer AS fail_votes,
                CASE
                    WHEN ((tallies.passes + tallies.fails) = 1) THEN 'single'::text
                    ELSE tallies.method
                END AS method,
            ((NOT tallies.blocked) AND
                CASE
                    WHEN ((tallies.method = 'weighted'::text) AND ((tallies.passes + tallies.fails) > 1)) THEN (tallies.margin > (0)::numeric)
                    ELSE (tallies.passes > tallies.fails)
                END) AS accepted
           FROM ( SELECT run.method,
                    run.min_reviewers,
                    count(*) FILTER (WHERE (votes.verdict = 'pass'::text)) AS passes,
                    count(*) FILTER (WHERE (votes.verdict = 'fail'::text)) AS fails,
                    sum(((COALESCE(((run.weights -> votes.reviewer_agent_id))::numeric, votes.weight) * votes.confidence) * (
                        CASE votes.verdict
                            WHEN 'pass'::text THEN 1
                            ELSE '-1'::integer
                        END)::numeric)) FILTER (WHERE (run.method = 'weighted'::text)) AS margin,
                    (count(*) FILTER (WHERE (((votes.verdict = 'fail'::text) AND (votes.findings ?| '{affected_tasks,recommended_rework}'::text[])) OR (votes.findings @> '{"issues": [{"blocking": true}]}'::jsonb))) > 0) AS blocked
                   FROM (ledger_private.votes
                     JOIN ledger_private.runs run USING (run_id))
                  WHERE ((votes.run_id = closed.run_id) AND (votes.round = closed.round))
                  GROUP BY votes.run_id, run.method, run.min_reviewers) tallies
          WHERE ((tallies.passes + tallies.fails) >= tallies.min_reviewers)) due ON (true))
  WHERE ((((((closed.vote_accepted IS DISTINCT FROM due.accepted) OR (closed.method IS DISTINCT FROM due.method)) OR (closed.pass_votes IS DISTINCT FROM due.pass_votes)) OR (closed.fail_votes IS DISTINCT FROM due.fail_votes)) OR (closed.disagreement IS DISTINCT FROM (LEAST(due.pass_votes, due.fail_votes) > 0))) OR ((closed.outcome = 'accepted'::text) AND (due.accepted IS NOT TRUE)));
CREATE VIEW ledger.verdicts AS
 SELECT verdicts.run_id,
    verdicts.round,
    verdicts.outcome,
    verdicts.reason,
    (verdicts.outcome = 'accepted'::text) AS accepted,
    verdicts.vote_accepted,
    verdicts.method,
    verdicts.disagreement,
    verdicts.pass_votes,
    verdicts.fail_votes,
    (verdicts.pass_weight)::double precision AS pass_weight,
    (verdicts.fail_weight)::double precision AS fail_weight,
    ARRAY( SELECT jsonb_array_elements_text(verdicts.rework_targets) AS jsonb_array_elements_text) AS rework_targets,
    (event.facts #>> '{verdict,summary}'::text[]) AS summary,
    ARRAY( SELECT jsonb_array_elements_text((verdicts.details -> 'missing_reviewers'::text)) AS jsonb_array_elements_text) AS missing_reviewers,
    ARRAY( SELECT jsonb_array_elements_text((verdicts.details -> 'failed_checks'::text)) AS jsonb_array_elements_text) AS failed_checks,
    ARRAY( SELECT jsonb_array_elements_text((verdicts.details -> 'missing_checks'::text)) AS jsonb_array_elements_text) AS missing_checks,
    ARRAY( SELECT jsonb_array_elements_text((verdicts.details -> 'resolved_issue_ids'::text)) AS jsonb_array_elements_text) AS resolved_issue_ids,
    verdicts.artifact,
    verdicts.seq,
    verdicts.recorded_at
   FROM (ledger_private.verdicts
     LEFT JOIN ledger.events event USING (run_id, seq));
CREATE TABLE ledger_private.undecided (
    run_id text NOT NULL COLLATE pg_catalog."C"
);
CREATE VIEW ledger.waiting_runs AS
 SELECT undecided.run_id,
    run.round,
    run.status,
    run.reason,
        CASE run.status
            WHEN 'reviewing'::text THEN ARRAY( SELECT seat.value AS seat
               FROM ledger_private.rounds,
                LATERAL jsonb_array_elements_text(rounds.panel) seat(value)
              WHERE ((rounds.run_id = undecided.run_id) AND (rounds.round = run.round) AND (seat.value <> ALL (ARRAY( SELECT reviews.reviewer_agent_id
                       FROM ledger_private.reviews
                      WHERE ((reviews.run_id = undecided.run_id) AND (reviews.round = run.round) AND (reviews.uncounted_reason IS NULL))))) AND (seat.value <> ALL (ARRAY( SELECT review_errors.reviewer_agent_id
                       FROM ledger_private.review_errors
                      WHERE ((review_errors.run_id = undecided.run_id) AND (review_errors.round = run.round) AND (review_errors.uncounted_reason IS NULL)))))))
            WHEN 'rework'::text THEN ARRAY( SELECT DISTINCT rework_counts.agent_id
               FROM ledger_private.rework_counts
              WHERE ((rework_counts.run_id = undecided.run_id) AND (rework_counts.recorded_at >= run.status_since) AND (rework_counts.agent_id IS NOT NULL)))
            ELSE '{}'::text[]
        END AS waiting_for,
    run.status_since AS since,
    run.deadline_at,
    COALESCE(((run.status <> 'human_review'::text) AND (run.deadline_at < statement_timestamp())), false) AS overdue
   FROM ledger_private.undecided,
    LATERAL ( SELECT runs.round,
            runs.status,
            runs.reason,
            runs.status_since,
            runs.deadline_at
           FROM ledger.runs
          WHERE (runs.run_id = undecided.run_id)
         OFFSET 0) run
  WHERE (run.status <> ALL (ARRAY['accepted'::text, 'failed'::text]));
CREATE VIEW ledger_private.annotations_source AS
 SELECT events.run_id,
    events.seq,
    events.recorded_at,
    ((parsed_once.fact -> 'round'::text))::integer AS round,
    (parsed_once.fact ->> 'verdict'::text) AS verdict,
    (parsed_once.fact ->> 'by'::text) AS annotated_by,
    (parsed_once.fact ->> 'incident'::text) AS incident
   FROM ledger.events,
    LATERAL ( SELECT (events.facts)::jsonb AS fact
         OFFSET 0) parsed_once
  WHERE (events.type = 'run.annotated'::text);
CREATE VIEW ledger_private.checks_source AS
 SELECT events.run_id,
    events.seq,
    events.recorded_at,
    ((parsed_once.fact -> 'round'::text))::integer AS round,
    (parsed_once.fact ->> 'criterion'::text) AS criterion,
    ((parsed_once.fact -> 'passed'::text))::boolean AS passed,
    ((parsed_once.fact -> 'counted'::text))::boolean AS counted,
    (parsed_once.fact ? 'contested'::text) AS contested,
    (parsed_once.fact -> 'affected_tasks'::text) AS affected_tasks
   FROM ledger.events,
    LATERAL ( SELECT (events.facts)::jsonb AS fact
         OFFSET 0) parsed_once
  WHERE (events.type = 'check.recorded'::text);
CREATE VIEW ledger_private.human_decisions_source AS
 SELECT events.run_id,
    events.seq,
    events.recorded_at,
    ((parsed_once.fact -> 'round'::text))::integer AS round,
    (parsed_once.fact ->> 'decision'::text) AS decision,
    (parsed_once.fact ->> 'by'::text) AS decided_by,
    (parsed_once.fact ->> 'artifact'::text) AS artifact,
    (parsed_once.fact -> 'targets'::text) AS targets
   FROM ledger.events,
    LATERAL ( SELECT (events.facts)::jsonb AS fact
         OFFSET 0) parsed_once
  WHERE (events.type = 'human.decided'::text);
CREATE TABLE ledger_private.ledger_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE ledger_private.outbox (
    run_id text NOT NULL COLLATE pg_catalog."C",
    seq integer NOT NULL,
    subscriber text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE ledger_private.projection_files (
    name text NOT NULL,
    digest text NOT NULL,
    filled boolean NOT NULL
);
CREATE VIEW ledger_private.releases_source AS
 SELECT events.run_id,
    events.seq,
    events.recorded_at,
    ((parsed_once.fact -> 'round'::text))::integer AS round,
    (parsed_once.fact ->> 'artifact'::text) AS artifact,
    ((parsed_once.fact -> 'approved'::text))::boolean AS approved,
    (parsed_once.fact ->> 'accepted_artifact'::text) AS accepted_artifact,
    ((parsed_once.fact -> 'matches_accepted'::text))::boolean AS matches_accepted,
    (parsed_once.fact ->> 'by'::text) AS released_by
   FROM ledger.events,
    LATERAL ( SELECT (events.facts)::jsonb AS fact
         OFFSET 0) parsed_once
  WHERE (events.type = 'run.released'::text);
CREATE VIEW ledger_private.review_errors_source AS
 SELECT events.run_id,
    events.seq,
    events.recorded_at,
    ((parsed_once.fact -> 'round'::text))::integer AS round,
    ((parsed_once.fact ->> 'reviewer_agent_id'::text) COLLATE "C") AS reviewer_agent_id,
    (parsed_once.fact ->> 'uncounted_reason'::text) AS uncounted_reason
   FROM ledger.events,
    LATERAL ( SELECT (events.facts)::jsonb AS fact
         OFFSET 0) parsed_once
  WHERE (events.type = 'review.errored'::text);
CREATE VIEW ledger_private.reviews_source AS
 SELECT events.run_id,
    events.seq,
    events.recorded_at,
    ((parsed_once.fact -> 'round'::text))::integer AS round,
    ((parsed_once.fact ->> 'reviewer_agent_id'::text) COLLATE "C") AS reviewer_agent_id,
    (parsed_once.fact ->> 'verdict'::text) AS verdict,
    ((parsed_once.fact -> 'confidence'::text))::numeric AS confidence,
    ((parsed_once.fact -> 'weight'::text))::numeric AS weight,
    (parsed_once.fact ->> 'uncounted_reason'::text) AS uncounted_reason,
    (parsed_once.fact ? 'contested'::text) AS contested,
    ((parsed_once.fact -> 'replaces'::text))::integer AS replaces,
    (parsed_once.fact ->> 'artifact'::text) AS artifact,
    (parsed_once.fact ->> 'model'::text) AS model,
    (parsed_once.fact ->> 'prompt_id'::text) AS prompt_id,
        CASE
            WHEN (parsed_once.fact ?| '{evidence_count,failed_criteria,affected_tasks,recommended_rework,issues,resolved_issue_ids,missing_evidence_ids,root_cause,source_task_id,sources,mode}'::text[]) THEN (parsed_once.fact - '{round,reviewer_agent_id,verdict,confidence,weight,counted,artifact,model,prompt_id}'::text[])
            ELSE NULL::jsonb
        END AS findings
   FROM ledger.events,
    LATERAL ( SELECT (events.facts)::jsonb AS fact
         OFFSET 0) parsed_once
  WHERE (events.type = 'review.submitted'::text);
CREATE VIEW ledger_private.rework_attributions_source AS
 SELECT events.run_id,
    events.seq,
    events.recorded_at,
    ((parsed_once.fact -> 'round'::text))::integer AS round,
    ((parsed_once.fact -> 'corrects'::text))::integer AS corrects,
    (parsed_once.fact ->> 'target_task_id'::text) AS target_task_id,
    (either_type.blame ->> 'root_cause'::text) AS root_cause,
    (parsed_once.fact ->> 'basis'::text) AS basis,
    (either_type.blame ->> 'source_task_id'::text) AS source_task_id,
    (either_type.blame ->> 'introduced_by_agent_id'::text) AS introduced_by_agent_id,
    (parsed_once.fact ->> 'detected_by_agent_id'::text) AS detected_by_agent_id,
    (parsed_once.fact ->> 'artifact'::text) AS artifact
   FROM ledger.events,
    LATERAL ( SELECT (events.facts)::jsonb AS fact
         OFFSET 0) parsed_once,
    LATERAL ( SELECT COALESCE((parsed_once.fact -> 'attribution'::text), parsed_once.fact) AS blame) either_type
  WHERE (events.type = ANY (ARRAY['rework.attributed'::text, 'rework.reattributed'::text]));
CREATE VIEW ledger_private.rework_counts_source AS
 SELECT events.run_id,
    events.seq,
    events.recorded_at,
    (events.facts ->> 'agent_id'::text) AS agent_id
   FROM ledger.events
  WHERE (events.type = 'rework.requested'::text);
CREATE VIEW ledger_private.rounds_source AS
 SELECT events.run_id,
    events.seq,
    events.recorded_at,
    ((parsed_once.fact -> 'round'::text))::integer AS round,
    ((parsed_once.fact -> 'total_tasks'::text))::integer AS total_tasks,
    (parsed_once.fact ->> 'artifact'::text) AS artifact,
    (parsed_once.fact -> 'panel'::text) AS panel
   FROM ledger.events,
    LATERAL ( SELECT (events.facts)::jsonb AS fact
         OFFSET 0) parsed_once
  WHERE (events.type = 'round.opened'::text);
CREATE VIEW ledger_private.runs_source AS
 SELECT events.run_id,
    events.seq,
    events.recorded_at,
    (parsed_once.fact #>> '{policy,method}'::text[]) AS method,
    ((parsed_once.fact #> '{policy,min_reviewers}'::text[]))::integer AS min_reviewers,
    make_interval(secs => ((parsed_once.fact #>> '{policy,deadline}'::text[]))::double precision) AS deadline,
    ((parsed_once.fact -> 'total_tasks'::text))::integer AS total_tasks,
    NULLIF((parsed_once.fact #> '{policy,weights}'::text[]), '{}'::jsonb) AS weights,
    (parsed_once.fact -> 'labels'::text) AS labels
   FROM ledger.events,
    LATERAL ( SELECT (events.facts)::jsonb AS fact
         OFFSET 0) parsed_once
  WHERE (events.type = 'run.opened'::text);
CREATE VIEW ledger_private.status_changes_source AS
 SELECT events.run_id,
    events.seq,
    events.recorded_at,
    ((parsed_once.fact -> 'round'::text))::integer AS round,
    (parsed_once.fact ->> 'status'::text) AS status,
    (parsed_once.fact ->> 'reason'::text) AS reason
   FROM ledger.events,
    LATERAL ( SELECT (events.facts)::jsonb AS fact
         OFFSET 0) parsed_once
  WHERE ((events.type = ANY (ARRAY['round.opened'::text, 'round.closed'::text, 'deadline.passed'::text, 'human.decided'::text])) AND (parsed_once.fact ? 'status'::text));
CREATE TABLE ledger_private.subscriptions (
    name text NOT NULL COLLATE pg_catalog."C",
    types text[] NOT NULL
);
CREATE VIEW ledger_private.undecided_source AS
 SELECT runs.run_id
   FROM ledger_private.runs
  WHERE (( SELECT count(*) AS count
           FROM ledger_private.status_changes
          WHERE ((status_changes.run_id = runs.run_id) AND (status_changes.status = ANY (ARRAY['accepted'::text, 'failed'::text])))) = 0);
CREATE VIEW ledger_private.verdicts_source AS
 SELECT events.run_id,
    events.seq,
    events.recorded_at,
    ((parsed_once.fact -> 'round'::text))::integer AS round,
    (parsed_once.fact ->> 'status'::text) AS outcome,
    (parsed_once.fact ->> 'reason'::text) AS reason,
    ((vote.verdict -> 'accepted'::text))::boolean AS vote_accepted,
    (vote.verdict ->> 'method'::text) AS method,
    ((vote.verdict -> 'pass_votes'::text))::integer AS pass_votes,
    ((vote.verdict -> 'fail_votes'::text))::integer AS fail_votes,
    ((vote.verdict -> 'pass_weight'::text))::numeric AS pass_weight,
    ((vote.verdict -> 'fail_weight'::text))::numeric AS fail_weight,
    ((vote.verdict -> 'disagreement'::text))::boolean AS disagreement,
    (parsed_once.fact ->> 'artifact'::text) AS artifact,
    (vote.verdict -> 'rework_targets'::text) AS rework_targets,
    (parsed_once.fact - '{round,status,reason,verdict,artifact,review_seqs}'::text[]) AS details
   FROM ledger.events,
    LATERAL ( SELECT (events.facts)::jsonb AS fact
         OFFSET 0) parsed_once,
    LATERAL ( SELECT (parsed_once.fact -> 'verdict'::text) AS verdict) vote
  WHERE (events.type = 'round.closed'::text);
INSERT INTO ledger.events VALUES ('everything', 2, 'text.redacted', 1, '2027-01-02 08:35:03.912256+00', '{"by":"lead"}', '{"reason":"Read it.","salt":"9a302a0beddc64018cd9a0f248329c7f"}', '\xbd792bfac855845e6117c6bd11f14ac6a3e52ab41b6de189e9562e4cb715ddbc', '\x0309159fb8c6bdd7d7eddd38404c6eca4c0b28682d6ae0da4956336441585933');
INSERT INTO ledger.events VALUES ('everything', 1, 'run.opened', 1, '2027-01-02 08:35:03.907761+00', '{"policy":{"method":"weighted","min_reviewers":2,"require_full_panel":true,"max_review_cycles":1,"weights":{"a":1.5},"required_checks":[],"deadline":0.5,"patience":2,"on_exhausted":"human_review","keywords":"v1"},"rules_version":1,"tasks":{"api":"coder","docs":null},"labels":{"team":"一"},"trace_id":"t","status":"reviewing","total_tasks":2}', NULL, '\x2426c025306e2e1d34bef89b47a57a8cbf49e931302d5be2828fdaef4dd482c2', '\x4e8765eaf2222973ce0204180eaf39e7b2683a789b80833894d9aac91e4fb1fd');
INSERT INTO ledger.events VALUES ('everything', 3, 'round.opened', 1, '2027-01-02 08:35:03.914529+00', '{"round":1,"artifact":"v1","panel":["a","b","c"]}', '{"content":"Draft one.","salt":"6f6938b8320b16e0a3120f20de7a75a9"}', '\x5340dd570b934fc126ac451b9d8b826c7e62a02af21bf58cd675862e2a9bf744', '\xcf399afb422b0f64fdfb7b9ea06077c4ad7c4e4bed82994af428463018804fe4');
INSERT INTO ledger.events VALUES ('everything', 4, 'check.recorded', 1, '2027-01-02 08:35:03.916746+00', '{"round":1,"criterion":"lint","passed":false,"affected_tasks":["docs"],"counted":true}', '{"detail":"Two warnings.","salt":"b6c507d570bc9fc72efb707b60fe26e8"}', '\x2a970b80919b7028e80f17266630d741353241b3609a899d3d9f6eb23f8bb9e8', '\xc0125750bcb6b1a4f94db2b209c502e2d6f779bf9e6658094d6ff25851059918');
INSERT INTO ledger.events VALUES ('everything', 5, 'review.submitted', 1, '2027-01-02 08:35:03.921068+00', '{"round":1,"verdict":"pass","reviewer_agent_id":"a","confidence":1.0,"weight":1.0,"counted":true}', '{"summary":"Fine.","salt":"7fefc7f0e7e52b3b20cffac610e3cae2"}', '\x82a9546202f86ef3584123ef283eff410c253e6bee2bf5a587b4971c2004d819', '\x17dfe97368a4465e193240c7c16a97a55af652da670092dabe8ebbdc364a4bde');
INSERT INTO ledger.events VALUES ('everything', 6, 'review.submitted', 1, '2027-01-02 08:35:03.922558+00', '{"round":1,"verdict":"pass","reviewer_agent_id":"b","confidence":1.0,"weight":1.0,"counted":true}', NULL, NULL, '\xe56f89998c41e57107cebc2b07e38204837a274294ef63f5afae6a84575c34d5');
INSERT INTO ledger.events VALUES ('everything', 7, 'review.errored', 1, '2027-01-02 08:35:03.923818+00', '{"round":1,"reviewer_agent_id":"stranger","counted":false,"uncounted_reason":"not_on_panel"}', '{"error":"Not asked.","salt":"3e3749bea83598d47462777687051462"}', '\xdde74ab9a62ae20cba6994140db082c778430f2e67b055287dee2ec938f165c7', '\xd9d05ec19e2ca24b90b6ba622c02545c3ff090a4e213583acd7207e3da09ce10');
INSERT INTO ledger.events VALUES ('everything', 8, 'review.submitted', 1, '2027-01-02 08:35:03.925896+00', '{"round":1,"verdict":"fail","reviewer_agent_id":"b","failed_criteria":["R1"],"affected_tasks":["api"],"recommended_rework":["api"],"confidence":0.8,"weight":2.0,"issues":[{"criterion":"R1","subject":"claim","severity":"high","blocking":true,"task_id":"api","id":"one"}],"missing_evidence_ids":["E9"],"root_cause":"test","source_task_id":"api","artifact":"v1","model":"m","prompt_id":"p","sources":["s"],"mode":"debate","evidence_count":1,"supersedes":true,"counted":true,"issue_ids":["one"],"replaces":6}', '{"evidence":["line 7"],"summary":"缺少单元测试","requested_changes":["Add one."],"issue_changes":["Cite it."],"salt":"db4fbca1f9895fec4c0ac12d938758a4"}', '\x17d92565034dc3a49b9312e71e9fe089df1c53a773177f654d581311160ea596', '\xe7f3bf381b416061fa6193b615b724796a5514d6d364a52163d3225bc1fe0540');
INSERT INTO ledger.events VALUES ('everything', 9, 'review.errored', 1, '2027-01-02 08:35:03.928012+00', '{"round":1,"reviewer_agent_id":"c","counted":true}', '{"error":"Timed out.","salt":"ecf981393d4cdeae351799c1f069edb1"}', '\x814ed9c01db272958b8faf5c9268b7046cc8a5b0d20d17106dd84ef4321824fd', '\x8f45b170fc8e968c692e95c64d34013ea35d855eddc8f34f0202668afa79525f');
INSERT INTO ledger.events VALUES ('everything', 10, 'review.disagreement', 1, '2027-01-02 08:35:03.928012+00', '{"round":1,"passed":["a"],"failed":["b"]}', NULL, NULL, '\x5458d8efe8f6a35e003ac05cb9187555906994ba0356405771d9a452911c0587');
INSERT INTO ledger.events VALUES ('everything', 11, 'round.closed', 1, '2027-01-02 08:35:03.928012+00', '{"round":1,"artifact":"v1","status":"rework","verdict":{"accepted":false,"method":"weighted","disagreement":true,"pass_votes":1,"fail_votes":1,"pass_weight":1.5,"fail_weight":1.6,"rework_targets":["api"],"summary":"1 pass, 1 fail, weighing 1.5 against 1.6 (disagreement): rejected"},"review_seqs":[5,8],"missing_reviewers":["c"],"failed_checks":["lint"],"blockers":3}', NULL, NULL, '\xda5c8efa343c0615ac58b8891c69553dff09bd467902912cd72f603e32577f3a');
INSERT INTO ledger.events VALUES ('everything', 12, 'rework.requested', 1, '2027-01-02 08:35:03.928012+00', '{"round":1,"artifact":"v1","target_task_id":"docs"}', NULL, NULL, '\x078df4ab83e33e3528a47b5d39bfbc71da983cd7185ba073f47d4eca2c81aabc');
INSERT INTO ledger.events VALUES ('everything', 13, 'rework.attributed', 1, '2027-01-02 08:35:03.928012+00', '{"round":1,"artifact":"v1","target_task_id":"docs","root_cause":"implementation","basis":"keywords","keywords":{"implementation":["checkstyle","warning"]},"category_without_disagreement":"implementation","source_task_id":"docs","failed_checks":["lint"]}', '{"rework_reason":"lint: Two warnings.","salt":"5988f152354afa340ea6f07ee97259df"}', '\x4d23ac2a454650202ec16dd75d75699e72a75946f19dac4c714d343dae56fe0a', '\xbf52589f44bdfe4ba16c5ae8ca3d58088073fd78bb28077bc89ec1dea985310e');
INSERT INTO ledger.events VALUES ('everything', 14, 'rework.requested', 1, '2027-01-02 08:35:03.928012+00', '{"round":1,"artifact":"v1","target_task_id":"api","agent_id":"coder"}', NULL, NULL, '\xcd8abbe0c2510bd3ef702d7993c9aecb962da2627b0063d5cc99ecdcdfae4dfd');
INSERT INTO ledger.events VALUES ('everything', 15, 'rework.attributed', 1, '2027-01-02 08:35:03.928012+00', '{"round":1,"artifact":"v1","target_task_id":"api","root_cause":"test","basis":"declared","keywords":{"test":["单元测试","测试"]},"category_without_disagreement":"test","source_task_id":"api","introduced_by_agent_id":"coder","detected_by_agent_id":"b"}', '{"rework_reason":"缺少单元测试; R1; Add one.; R1: claim: Cite it.","evidence":["line 7"],"salt":"919f1b7bade2a60457c6f56662feb0c1"}', '\x989db9c13b102ea9b264378775cf2b17c17d8fe9c4b4db4cce955ce8bc7eb011', '\x2c895a76598420c576b42782ae61ed8e6ec79c512cf661751cd7dfcdb9c6f3b8');
INSERT INTO ledger.events VALUES ('everything', 16, 'rework.reattributed', 1, '2027-01-02 08:35:03.932504+00', '{"round":1,"target_task_id":"api","root_cause":"doc","source_task_id":"docs","introduced_by_agent_id":"writer","by":"lead","corrects":15,"attribution":{"root_cause":"doc","source_task_id":"docs","introduced_by_agent_id":"writer"}}', '{"reason":"Read it.","salt":"9fef95d92bf6e228c589f7cd810abd35"}', '\x4ec0b2f1c81e1d4441903dc26d3ca0a5e316c0c37bdbd1bc93398ad4a996e2ab', '\x2c1567db79debd9ea31f860741e719ee0bfa980e3494424367c8ccee26b4f9ce');
INSERT INTO ledger.events VALUES ('everything', 17, 'round.opened', 1, '2027-01-02 08:35:03.933449+00', '{"panel":["a","b","c"],"round":2,"artifact":"v2","tasks":{"docs":"writer"},"status":"reviewing","total_tasks":2}', NULL, NULL, '\x132b93101110575b8fdeb24cd155ff29dd4a47ac0f73f5f4971bcd7b060bdee8');
INSERT INTO ledger.events VALUES ('everything', 18, 'deadline.passed', 1, '2027-01-02 08:35:04.408475+00', '{"round":2,"artifact":"v2","status":"human_review","reason":"deadline"}', NULL, NULL, '\xe3fc375a62d0c2834371737341fbb41f9e7627c88548ad77e5d2857a9f8a9fdb');
INSERT INTO ledger.events VALUES ('everything', 19, 'human.decided', 1, '2027-01-02 08:35:04.410839+00', '{"round":2,"decision":"rework","by":"lead","targets":["api"],"root_cause":"requirement","artifact":"v2","status":"rework","reason":"human_rework"}', '{"reason":"Read it.","salt":"7040ca590b5986f17e3e9834beb25839"}', '\xc7811fee77c6aed9ec75a5f81714ac45f4df82b15013599bff85cdfe9580203c', '\x354ecda0aeb7b65703f713cd9983b8821e453d8573842ae8d4613dffcd833e77');
INSERT INTO ledger.events VALUES ('everything', 20, 'rework.requested', 1, '2027-01-02 08:35:04.410839+00', '{"round":2,"artifact":"v2","target_task_id":"api","agent_id":"coder"}', NULL, NULL, '\x33d5bd2286080df89b50943c0477cc3212ff49cf8b97a7d9e6ae81d36acc1919');
INSERT INTO ledger.events VALUES ('everything', 21, 'rework.attributed', 1, '2027-01-02 08:35:04.410839+00', '{"round":2,"artifact":"v2","target_task_id":"api","root_cause":"requirement","basis":"declared","category_without_disagreement":"requirement","source_task_id":"api","introduced_by_agent_id":"coder","detected_by_agent_id":"lead"}', '{"rework_reason":"Read it.","salt":"f7933d69493a6ca7853ce25017b4b16d"}', '\x96d655e1c3bfd47a9feb37e319a945c54dcce4f6bd3140572c356042c8192b94', '\x8c87389d1fed48d1994a1b033b7d02792071e15e0c439fec2494f75f37ea693e');
INSERT INTO ledger.events VALUES ('everything', 22, 'round.opened', 1, '2027-01-02 08:35:04.412554+00', '{"panel":["a","b","c"],"round":3,"status":"reviewing"}', NULL, NULL, '\x9d832c5e5ee4a39623e78ef2f1f0628b2435d7c3eb242756836f3d0d22e0eaf4');
INSERT INTO ledger.events VALUES ('everything', 23, 'review.submitted', 1, '2027-01-02 08:35:04.412554+00', '{"round":3,"verdict":"pass","reviewer_agent_id":"a","confidence":1.0,"weight":1.0,"resolved_issue_ids":["one"],"artifact":"v3","counted":true}', NULL, NULL, '\x2138c43d0e4b3686a4c3642ae04c7ff133a76c2f7849ad354c6d5058ac64170d');
INSERT INTO ledger.events VALUES ('everything', 24, 'round.close_requested', 1, '2027-01-02 08:35:04.41362+00', '{"round":3}', NULL, NULL, '\x84d9ccf7ce7a4f8908e715011db9cbedda4c36434b8351ecce479473f1c91eb3');
INSERT INTO ledger.events VALUES ('everything', 25, 'round.closed', 1, '2027-01-02 08:35:04.41362+00', '{"round":3,"artifact":"v3","status":"human_review","reason":"checks_missing","review_seqs":[23],"missing_reviewers":["b","c"],"missing_checks":["lint"],"resolved_issue_ids":["one"]}', NULL, NULL, '\x32c597ee40849aab1d0df6af3752a8df07f90e407fcb854c7806cdf16c0b870f');
INSERT INTO ledger.events VALUES ('everything', 26, 'human.decided', 1, '2027-01-02 08:35:04.414419+00', '{"round":3,"decision":"accept","by":"lead","artifact":"v3","status":"accepted","reason":"human_accepted"}', '{"reason":"Read it.","salt":"e70a24201fead6c763fb7cb68f49887e"}', '\x3bbba47956f31be0343242f9eb00536a014e9be12330fddd7a226cf35ac61112', '\x6a372812cebff6ff44ca091e2c84b5c3f334a42c7f29020e876ff3866bad2b64');
INSERT INTO ledger.events VALUES ('everything', 27, 'review.submitted', 1, '2027-01-02 08:35:04.415987+00', '{"round":3,"verdict":"fail","reviewer_agent_id":"c","confidence":1.0,"weight":1.0,"counted":false,"uncounted_reason":"late","contested":true}', NULL, NULL, '\x43d96105916a531a296daaa0b5c1752f6f3d6a7f4711ace7f5432ffb68f2142f');
INSERT INTO ledger.events VALUES ('everything', 28, 'check.recorded', 1, '2027-01-02 08:35:04.416669+00', '{"round":3,"criterion":"lint","passed":false,"counted":false,"uncounted_reason":"late","contested":true}', NULL, NULL, '\xa6463df02cd7807789d251357a1ed23481f6df75307a37a989f14cee010b653a');
INSERT INTO ledger.events VALUES ('everything', 29, 'run.released', 1, '2027-01-02 08:35:04.417814+00', '{"artifact":"v3","by":"deploy","round":3,"approved":true,"accepted_artifact":"v3","matches_accepted":true}', '{"note":"Shipped.","salt":"07ac0ff295971e84dc6e291d875ce345"}', '\xaa54fcc8f7f27ddade6f5707acc54dfb363d24e84d49e5f87657e9c257701327', '\x43c00ec714877d8e93d1e02e41d3b21abd0d88b624c21207965abd4377087b93');
INSERT INTO ledger.events VALUES ('everything', 30, 'run.annotated', 1, '2027-01-02 08:35:04.419753+00', '{"round":3,"verdict":"fail","by":"lead","incident":"https://example.org/1"}', '{"note":"It broke.","salt":"789b67cd863dd8a3e9e68fffb5b5f76f"}', '\x3dec57ff2a67c228a129d4d2f991b429c4c511f164d867c4b373272d04e99b87', '\x8075f7c15143009764bd1d0b38d106ec1cac5b5dd24a5846457ddbf313066734');
INSERT INTO ledger.events VALUES ('waiting', 1, 'run.opened', 1, '2027-01-02 08:35:04.420711+00', '{"policy":{"method":"majority","min_reviewers":2,"require_full_panel":true,"max_review_cycles":2,"weights":{},"required_checks":[],"deadline":null,"patience":2,"on_exhausted":"human_review","keywords":"v1"},"rules_version":1,"status":"reviewing","total_tasks":0}', '{"objective":"Not erased","salt":"e6ae9e350d549b1b0afab8cdb641d781"}', '\xdfc27f5221c62812c48000e3cc2f4cfc41f36fe6f5534a72585267fae9badd75', '\x8ebaa966e6f7201ef480262fd11348dbec2772181ab0209f63b80c364e8a9558');
INSERT INTO ledger.events VALUES ('waiting', 2, 'round.opened', 1, '2027-01-02 08:35:04.421448+00', '{"round":1,"panel":["a","b"]}', NULL, NULL, '\xf247465105958054f0e35deede020c9894467bd2e1507a8f6cef0bd2515448d5');
INSERT INTO ledger.events VALUES ('waiting', 3, 'review.submitted', 1, '2027-01-02 08:35:04.422031+00', '{"round":1,"verdict":"pass","reviewer_agent_id":"a","confidence":1.0,"weight":1.0,"counted":true}', '{"summary":"Fine.","salt":"9e3076c6ada6743ee254cb8ea433f1c1"}', '\xd905983652647b8cff0f627bec2923ecbdc7c5723b4fb169ce99165dfa3b3a0d', '\x93ec88fda7641d86430a3c3ed3d9ed0030d83310d32c7b80529aaf81a386778f');
INSERT INTO ledger_private.annotations VALUES ('everything', 30, '2027-01-02 08:35:04.419753+00', 3, 'fail', 'lead', 'https://example.org/1');
INSERT INTO ledger_private.checks VALUES ('everything', 4, '2027-01-02 08:35:03.916746+00', 1, 'lint', false, true, false, '["docs"]');
INSERT INTO ledger_private.checks VALUES ('everything', 28, '2027-01-02 08:35:04.416669+00', 3, 'lint', false, false, true, NULL);
INSERT INTO ledger_private.human_decisions VALUES ('everything', 19, '2027-01-02 08:35:04.410839+00', 2, 'rework', 'lead', 'v2', '["api"]');
INSERT INTO ledger_private.human_decisions VALUES ('everything', 26, '2027-01-02 08:35:04.414419+00', 3, 'accept', 'lead', 'v3', NULL);
INSERT INTO ledger_private.ledger_version VALUES ('0001');
INSERT INTO ledger_private.outbox VALUES ('everything', 29, 'archive');
INSERT INTO ledger_private.projection_files VALUES ('verdicts', '24c5b71b51cef506d1258faf0a7da761421e382f45703e1c73ec29e0b22f8143', true);
INSERT INTO ledger_private.projection_files VALUES ('human_decisions', '1347bde4109d0b8f846c175009ac14fc5392e48dda1ac781c0dcbdd046a67a98', true);
INSERT INTO ledger_private.projection_files VALUES ('reviews', '40713b6625d6f0a1e306360db10ff79de7ad39da36f3cdaa6e86d35b11005aed', true);
INSERT INTO ledger_private.projection_files VALUES ('releases', 'e7d3b0a0759e1078033a74a1b90f9bd34bafa773b12fe9803856719180b34c9a', true);
INSERT INTO ledger_private.projection_files VALUES ('annotations', '307e59d639bc3b0054f19c8805a77b3862d8399d3dabe825a6cb76ca79a6f622', true);
INSERT INTO ledger_private.projection_files VALUES ('status_changes', '77a16aea1909ba88376660a159118bcb750b0207213831063092e7fb47b9ff21', true);
INSERT INTO ledger_private.projection_files VALUES ('chain_breaks', '2c06c417e890789c859a2fa796db743c5fa63260acf880654c055dee73a5aca8', true);
INSERT INTO ledger_private.projection_files VALUES ('rounds', 'a6992c69e43cabf74b86f9801c1ee909bc4cbd96bced51d98e1a3216de3a3fa0', true);
INSERT INTO ledger_private.projection_files VALUES ('review_errors', 'cd5e7166b5d7d3fdf052539f9d46bfa06f8c8414d051ca0c08f56706ed6615d3', true);
INSERT INTO ledger_private.projection_files VALUES ('rework_attributions', 'f47ead65cb5a4c5c9ed9638a8a069a23698479e3a8a6ff5b4f8f15e1a0402f9f', true);
INSERT INTO ledger_private.projection_files VALUES ('consensus_flags', '764aabf3947845abc0ef690f296e45f5ad60c36e7989bb966b92889f31a86ff3', true);
INSERT INTO ledger_private.projection_files VALUES ('issues', '74427c64c948e963fae1af4f5da39fc7bcbb7e74b59d373e5d237254e5150169', true);
INSERT INTO ledger_private.projection_files VALUES ('checks', 'd13e0243526f3c8cb58020f63a0f0bc7b3e31f00e008581c3310a2829b5b0fc3', true);
INSERT INTO ledger_private.projection_files VALUES ('reviewer_stats', '82e4a09a9e638e9b6e54826e01f97c4e922440b3072397fe9833c6b9b1a7980f', true);
INSERT INTO ledger_private.projection_files VALUES ('rework_counts', '5e8c1ca7f0c75be5440c1660346354a36373abb8b2d7825eba7ef29a69d75763', true);
INSERT INTO ledger_private.projection_files VALUES ('acceptance_exceptions', '6b95ed15ca25421417668034d2ce52e3b14d1144301bb8d1bb082c15e8793b83', true);
INSERT INTO ledger_private.projection_files VALUES ('panel_stats', '289d0ff4fc528cce6821b8d46a4b056b94134790514e4793c63db178b5eca331', true);
INSERT INTO ledger_private.projection_files VALUES ('reviewer_agreement', '2a34ca253dff729ed10d59aa1d4060be77078eca0651ece9cfc56e02cd3a3ece', true);
INSERT INTO ledger_private.projection_files VALUES ('runs', 'b758bc7a1eeca1ff6b6e2d80d80cabcc5db01188712f19289ae88be428f2e8f0', true);
INSERT INTO ledger_private.projection_files VALUES ('undecided', '7b81d43d16ba1abd5ad8456b388a27a0acfd2bae14ef66e84d5329b0e46110a3', true);
INSERT INTO ledger_private.projection_files VALUES ('verdict_mismatches', '79b5d5c5043db1f6125c8f24ee2e4e09440af341409e5fd5f9a8965d52dd5409', true);
INSERT INTO ledger_private.projection_files VALUES ('waiting_runs', '8bc89e80442f26c36b007205c647a80235931b2734d983becb40b01b29b28b25', true);
INSERT INTO ledger_private.releases VALUES ('everything', 29, '2027-01-02 08:35:04.417814+00', 3, 'v3', true, 'v3', true, 'deploy');
INSERT INTO ledger_private.review_errors VALUES ('everything', 7, '2027-01-02 08:35:03.923818+00', 1, 'stranger', 'not_on_panel');
INSERT INTO ledger_private.review_errors VALUES ('everything', 9, '2027-01-02 08:35:03.928012+00', 1, 'c', NULL);
INSERT INTO ledger_private.reviews VALUES ('everything', 5, '2027-01-02 08:35:03.921068+00', 1, 'a', 'pass', 1.0, 1.0, NULL, false, NULL, NULL, NULL, NULL, NULL);
INSERT INTO ledger_private.reviews VALUES ('everything', 6, '2027-01-02 08:35:03.922558+00', 1, 'b', 'pass', 1.0, 1.0, NULL, false, NULL, NULL, NULL, NULL, NULL);
INSERT INTO ledger_private.reviews VALUES ('everything', 8, '2027-01-02 08:35:03.925896+00', 1, 'b', 'fail', 0.8, 2.0, NULL, false, 6, 'v1', 'm', 'p', '{"mode": "debate", "issues": [{"id": "one", "subject": "claim", "task_id": "api", "blocking": true, "severity": "high", "criterion": "R1"}], "sources": ["s"], "replaces": 6, "issue_ids": ["one"], "root_cause": "test", "supersedes": true, "affected_tasks": ["api"], "evidence_count": 1, "source_task_id": "api", "failed_criteria": ["R1"], "recommended_rework": ["api"], "missing_evidence_ids": ["E9"]}');
INSERT INTO ledger_private.reviews VALUES ('everything', 23, '2027-01-02 08:35:04.412554+00', 3, 'a', 'pass', 1.0, 1.0, NULL, false, NULL, 'v3', NULL, NULL, '{"resolved_issue_ids": ["one"]}');
INSERT INTO ledger_private.reviews VALUES ('everything', 27, '2027-01-02 08:35:04.415987+00', 3, 'c', 'fail', 1.0, 1.0, 'late', true, NULL, NULL, NULL, NULL, NULL);
INSERT INTO ledger_private.reviews VALUES ('waiting', 3, '2027-01-02 08:35:04.422031+00', 1, 'a', 'pass', 1.0, 1.0, NULL, false, NULL, NULL, NULL, NULL, NULL);
INSERT INTO ledger_private.rework_attributions VALUES ('everything', 13, '2027-01-02 08:35:03.928012+00', 1, NULL, 'docs', 'implementation', 'keywords', 'docs', NULL, NULL, 'v1');
INSERT INTO ledger_private.rework_attributions VALUES ('everything', 15, '2027-01-02 08:35:03.928012+00', 1, NULL, 'api', 'test', 'declared', 'api', 'coder', 'b', 'v1');
INSERT INTO ledger_private.rework_attributions VALUES ('everything', 16, '2027-01-02 08:35:03.932504+00', 1, 15, 'api', 'doc', NULL, 'docs', 'writer', NULL, NULL);
INSERT INTO ledger_private.rework_attributions VALUES ('everything', 21, '2027-01-02 08:35:04.410839+00', 2, NULL, 'api', 'requirement', 'declared', 'api', 'coder', 'lead', 'v2');
INSERT INTO ledger_private.rework_counts VALUES ('everything', 12, '2027-01-02 08:35:03.928012+00', NULL);
INSERT INTO ledger_private.rework_counts VALUES ('everything', 14, '2027-01-02 08:35:03.928012+00', 'coder');
INSERT INTO ledger_private.rework_counts VALUES ('everything', 20, '2027-01-02 08:35:04.410839+00', 'coder');
INSERT INTO ledger_private.rounds VALUES ('everything', 3, '2027-01-02 08:35:03.914529+00', 1, NULL, 'v1', '["a", "b", "c"]');
INSERT INTO ledger_private.rounds VALUES ('everything', 17, '2027-01-02 08:35:03.933449+00', 2, 2, 'v2', '["a", "b", "c"]');
INSERT INTO ledger_private.rounds VALUES ('everything', 22, '2027-01-02 08:35:04.412554+00', 3, NULL, NULL, '["a", "b", "c"]');
INSERT INTO ledger_private.rounds VALUES ('waiting', 2, '2027-01-02 08:35:04.421448+00', 1, NULL, NULL, '["a", "b"]');
INSERT INTO ledger_private.runs VALUES ('everything', 1, '2027-01-02 08:35:03.907761+00', 'weighted', 2, '00:00:00.5', 2, '{"a": 1.5}', '{"team": "一"}');
INSERT INTO ledger_private.runs VALUES ('waiting', 1, '2027-01-02 08:35:04.420711+00', 'majority', 2, NULL, 0, NULL, NULL);
INSERT INTO ledger_private.status_changes VALUES ('everything', 11, '2027-01-02 08:35:03.928012+00', 1, 'rework', NULL);
INSERT INTO ledger_private.status_changes VALUES ('everything', 17, '2027-01-02 08:35:03.933449+00', 2, 'reviewing', NULL);
INSERT INTO ledger_private.status_changes VALUES ('everything', 18, '2027-01-02 08:35:04.408475+00', 2, 'human_review', 'deadline');
INSERT INTO ledger_private.status_changes VALUES ('everything', 19, '2027-01-02 08:35:04.410839+00', 2, 'rework', 'human_rework');
INSERT INTO ledger_private.status_changes VALUES ('everything', 22, '2027-01-02 08:35:04.412554+00', 3, 'reviewing', NULL);
INSERT INTO ledger_private.status_changes VALUES ('everything', 25, '2027-01-02 08:35:04.41362+00', 3, 'human_review', 'checks_missing');
INSERT INTO ledger_private.status_changes VALUES ('everything', 26, '2027-01-02 08:35:04.414419+00', 3, 'accepted', 'human_accepted');
INSERT INTO ledger_private.subscriptions VALUES ('archive', '{run.released}');
INSERT INTO ledger_private.undecided VALUES ('waiting');
INSERT INTO ledger_private.verdicts VALUES ('everything', 11, '2027-01-02 08:35:03.928012+00', 1, 'rework', NULL, false, 'weighted', 1, 1, 1.5, 1.6, true, 'v1', '["api"]', '{"blockers": 3, "failed_checks": ["lint"], "missing_reviewers": ["c"]}');
INSERT INTO ledger_private.verdicts VALUES ('everything', 25, '2027-01-02 08:35:04.41362+00', 3, 'human_review', 'checks_missing', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'v3', NULL, '{"missing_checks": ["lint"], "missing_reviewers": ["b", "c"], "resolved_issue_ids": ["one"]}');
ALTER TABLE ONLY ledger.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (run_id, seq);
ALTER TABLE ONLY ledger_private.annotations
    ADD CONSTRAINT annotations_pkey PRIMARY KEY (run_id, seq);
ALTER TABLE ONLY ledger_private.checks
    ADD CONSTRAINT checks_pkey PRIMARY KEY (run_id, seq);
ALTER TABLE ONLY ledger_private.human_decisions
    ADD CONSTRAINT human_decisions_pkey PRIMARY KEY (run_id, seq);
ALTER TABLE ONLY ledger_private.ledger_version
    ADD CONSTRAINT ledger_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY ledger_private.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (run_id, seq, subscriber);
ALTER TABLE ONLY ledger_private.projection_files
    ADD CONSTRAINT projection_files_pkey PRIMARY KEY (name);
ALTER TABLE ONLY ledger_private.releases
    ADD CONSTRAINT releases_pkey PRIMARY KEY (run_id, seq);
ALTER TABLE ONLY ledger_private.review_errors
    ADD CONSTRAINT review_errors_pkey PRIMARY KEY (run_id, seq);
ALTER TABLE ONLY ledger_private.reviews
    ADD CONSTRAINT reviews_pkey PRIMARY KEY (run_id, seq);
ALTER TABLE ONLY ledger_private.rework_attributions
    ADD CONSTRAINT rework_attributions_pkey PRIMARY KEY (run_id, seq);
ALTER TABLE ONLY ledger_private.rework_counts
    ADD CONSTRAINT rework_counts_pkey PRIMARY KEY (run_id, seq);
ALTER TABLE ONLY ledger_private.rounds
    ADD CONSTRAINT rounds_pkey PRIMARY KEY (run_id, seq);
ALTER TABLE ONLY ledger_private.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (run_id);
ALTER TABLE ONLY ledger_private.status_changes
    ADD CONSTRAINT status_changes_pkey PRIMARY KEY (run_id, seq);
ALTER TABLE ONLY ledger_private.subscriptions
    ADD CONSTRAINT subscriptions_pkey PRIMARY KEY (name);
ALTER TABLE ONLY ledger_private.undecided
    ADD CONSTRAINT undecided_pkey PRIMARY KEY (run_id);
ALTER TABLE ONLY ledger_private.verdicts
    ADD CONSTRAINT verdicts_pkey PRIMARY KEY (run_id, seq);
CREATE INDEX checks_contesting ON ledger_private.checks USING btree (run_id) WHERE contested;
CREATE INDEX outbox_by_subscriber ON ledger_private.outbox USING btree (subscriber, run_id, seq);
CREATE INDEX releases_by_artifact ON ledger_private.releases USING btree (artifact);
CREATE INDEX reviews_with_effect ON ledger_private.reviews USING btree (run_id, replaces) WHERE ((replaces IS NOT NULL) OR contested);
CREATE INDEX rework_corrections ON ledger_private.rework_attributions USING btree (run_id, corrects) WHERE (corrects IS NOT NULL);
CREATE INDEX rounds_by_artifact ON ledger_private.rounds USING btree (artifact) WHERE (artifact IS NOT NULL);
CREATE INDEX verdicts_by_artifact ON ledger_private.verdicts USING btree (artifact) WHERE (artifact IS NOT NULL);
CREATE TRIGGER refuse_removal BEFORE DELETE OR TRUNCATE ON ledger.events FOR EACH STATEMENT EXECUTE FUNCTION ledger_private.refuse_change();
CREATE TRIGGER refuse_update BEFORE UPDATE ON ledger.events FOR EACH ROW EXECUTE FUNCTION ledger_private.refuse_change();

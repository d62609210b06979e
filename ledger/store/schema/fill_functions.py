"""The two functions that fill the projections and the outbox as events are appended, written from the projection files.

Each returns a value only so that its caller can use it as an expression, which is cheaper than PERFORM.
"""

from collections.abc import Callable

from ledger.store.schema.projections import Projection, projections, tables


def installables() -> list[Projection]:
    """All that `migrate` keeps current by its digest."""
    return [*projections(), Projection("fill_functions", _fill_run() + _fill_events())]


def _inserts(new_rows: Callable[[str, str], str]) -> dict[str, str]:
    """`new_rows` gives the FROM clause for a source, and for the array of the types that fill its table."""
    return {
        name: f"INSERT INTO ledger_private.{name} SELECT source.* FROM "
        f"{new_rows(f'ledger_private.{name}_source AS source', f'ARRAY{sorted(types)}')};"
        for name, types in tables().items()
    }


def _each_if_due(inserts: dict[str, str]) -> str:
    noting = inserts | {"status_changes": f"{inserts['status_changes']} moved := FOUND;"}
    return "\n".join(f"IF types && ARRAY{sorted(tables()[name])} THEN {sql} END IF;" for name, sql in noting.items())


def _enqueue(new_events: str) -> str:
    # Without the loop, Citus would lock every shard, and unrelated runs would wait.
    return f"""
    PERFORM FROM ledger_private.subscriptions WHERE subscriptions.types && $3;
    IF FOUND THEN
        DECLARE
            queued_run text; queued_seq integer; queued_for text;
        BEGIN
            FOR queued_run, queued_seq, queued_for IN
                SELECT run_id, seq, name
                FROM ({new_events}) AS new (run_id, seq, type)
                JOIN ledger_private.subscriptions ON type = ANY (subscriptions.types)
            LOOP
                INSERT INTO ledger_private.outbox VALUES (queued_run, queued_seq, queued_for);
            END LOOP;
        END;
    END IF;"""


def _fill_run() -> str:
    """For the latest events of one run."""
    new = "run_id = run AND seq > after_seq"
    inserts = _inserts(lambda source, types: f"{source} WHERE {new}")
    for_a_review = " ".join(insert for name, insert in inserts.items() if "review.submitted" in tables()[name])
    # PL/pgSQL sets up each expression again in each transaction, so the commonest append gets a branch of its own.
    # OFFSET 0 keeps Citus from locking every shard.
    return f"""
CREATE OR REPLACE FUNCTION ledger_private.fill_run(run text, after_seq integer, types text[]) RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
    moved boolean;
BEGIN
    IF types = '{{review.submitted}}' THEN
        {for_a_review}
    ELSE
        {_each_if_due(inserts)}
        IF after_seq = 0 OR (moved AND 'round.opened' = ANY (types)) THEN
            INSERT INTO ledger_private.undecided
            SELECT run_id FROM ledger_private.undecided_source WHERE run_id = run OFFSET 0 ON CONFLICT DO NOTHING;
        END IF;
        IF moved THEN
            PERFORM 1 FROM ledger_private.undecided_source WHERE run_id = run;
            IF NOT FOUND THEN
                DELETE FROM ledger_private.undecided WHERE run_id = run;
            END IF;
        END IF;
    END IF;
    {_enqueue(f"SELECT run_id, seq, type FROM ledger.events WHERE {new}")}
    RETURN types;
END
$$;"""


def _fill_events() -> str:
    """For events of many runs, given as three parallel arrays."""
    new = "unnest(runs, seqs, types) AS new (run_id, seq, type)"
    inserts = _inserts(
        lambda source, types: (
            f'{new} JOIN {source} ON source.run_id = new.run_id COLLATE "C" AND source.seq = new.seq '
            f"WHERE new.type = ANY ({types})"
        )
    )
    return f"""
CREATE OR REPLACE FUNCTION ledger_private.fill_events(runs text[], seqs integer[], types text[]) RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
    moved boolean;
    touched text[];
    waiting text[];
BEGIN
    {_each_if_due(inserts)}
    IF moved OR 1 = ANY (seqs) THEN
        touched := ARRAY(
            SELECT DISTINCT run_id FROM {new} WHERE seq = 1 OR type = ANY (ARRAY{sorted(tables()["status_changes"])})
        );
        waiting := ARRAY(SELECT run_id FROM ledger_private.undecided_source WHERE run_id = ANY (touched));
        DELETE FROM ledger_private.undecided WHERE run_id = ANY (touched) AND run_id <> ALL (waiting);
        INSERT INTO ledger_private.undecided SELECT unnest(waiting) ON CONFLICT DO NOTHING;
    END IF;
    {_enqueue(f"SELECT * FROM {new}")}
    RETURN NULL;
END
$$;"""

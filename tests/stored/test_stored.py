"""What a release stored must open, whole, in every later one."""

import re

import pytest

from ledger import Ledger, migrate, replay_file, verify_file
from ledger.protocol.events.traits import TRAITS
from ledger.store.schema.version import SCHEMA_VERSION
from tests.support import STORED, passed, sql

VERSIONS = sorted(path.stem for path in STORED.glob("*.dump"))


def test_this_schema_version_has_its_fixtures_with_every_type_of_event():
    dump = (STORED / f"{SCHEMA_VERSION}.dump").read_text()
    written = set(re.findall(r"INSERT INTO ledger.events VALUES \('[^']+', \d+, '([\w.]+)', (\d+)", dump))
    assert written == {(event_type, str(traits.version)) for event_type, traits in TRAITS.items()}


@pytest.mark.parametrize("version", VERSIONS)
def test_a_stored_export_verifies_and_replays(version):
    result = verify_file(STORED / f"{version}.export.jsonl", STORED / f"{version}.checkpoint.jsonl")
    assert (result.differences, result.heads_checked) == ((), 1)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_stored_ledger_migrates_verifies_and_goes_on(empty_url, citus_workers, version):
    sql(empty_url, (STORED / f"{version}.dump").read_text())
    columns = """SELECT table_name, ordinal_position, column_name, data_type FROM information_schema.columns
                 WHERE table_schema = 'ledger'"""
    before = sql(empty_url, columns)

    migrate(empty_url, citus=bool(citus_workers))

    assert set(sql(empty_url, columns)) >= set(before)  # Views only gain columns, at the end.
    if citus_workers:  # No copy of the text stays on the coordinator.
        assert sql(empty_url, "SELECT pg_relation_size('ledger.events')") == [(0,)]
    with Ledger(empty_url) as ledger:
        assert ledger.replay("everything").events == replay_file(STORED / f"{version}.export.jsonl").events
        assert ledger.submit_review("waiting", passed("a", summary="Fine.")).events == ()
        assert ledger.submit_review("waiting", passed("b")).status == "accepted"
        assert [event.facts["artifact"] for event in ledger.consume("archive")][:1] == ["v3"]
        assert ledger.verify(STORED / f"{version}.checkpoint.jsonl").differences == ()

"""A later release, made by editing a copy of this one as docs/contributing.md says."""

import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ledger import Ledger, Policy, SchemaError, UnreadableRecord, migrate
from ledger.store.schema.version import SCHEMA_VERSION
from tests.support import ROOT, column, failed, passed, run_python, sql

NEXT = f"{int(SCHEMA_VERSION) + 1:04}"


class Release:
    def __init__(self, folder):
        self.folder = folder
        for part in ("ledger", "migrations", "projections"):
            shutil.copytree(ROOT / part, folder / part)

    def edit(self, path, pattern, replacement):
        text, found = re.subn(pattern, replacement, (self.folder / path).read_text(), count=1)
        assert found, pattern
        (self.folder / path).write_text(text)

    def add_revision(self):
        revision = f"revision, down_revision = {NEXT!r}, {SCHEMA_VERSION!r}\ndef upgrade(): pass\n"
        (self.folder / "migrations" / "versions" / f"{NEXT}_later.py").write_text(revision)
        self.edit("ledger/store/schema/version.py", r'SCHEMA_VERSION = "\d+"', f'SCHEMA_VERSION = "{NEXT}"')

    def add_column(self, table_after, source_after):
        self.edit("projections/reviews.sql", table_after, r"\g<0>, mode text")
        self.edit("projections/reviews.sql", source_after, r"\g<0>, fact ->> 'mode' AS mode")

    def command(self, url, *words):
        return run_python("-m", "ledger", *words, "--db", url, cwd=self.folder)

    def run(self, url, code):
        done = run_python("-c", f"from ledger import *\nledger = Ledger({url!r})\n{code}", cwd=self.folder)
        assert done.returncode == 0, done.stderr
        return done.stdout.split()


@pytest.fixture
def later(tmp_path):
    return Release(tmp_path)


@pytest.mark.parametrize(
    "places",
    [("named_key uuid", "AS named_key"), ("verdict text", "AS verdict")],
    ids=["at the end", "in the middle"],
)
def test_a_column_is_added_while_writers_of_this_release_go_on(own_url, later, places):
    later.add_revision()
    later.add_column(*places)
    later.edit("projections/reviews.sql", "findings ->> 'mode' AS mode", "review.mode")
    sql(own_url, "CREATE VIEW mine AS SELECT mode FROM ledger.reviews; GRANT SELECT ON ledger.reviews TO pg_monitor")
    migrated = threading.Event()

    def write(name):
        written = 0
        with Ledger(own_url) as ledger:
            while not migrated.wait(0.002) or written % 10:
                ledger.submit_review(f"{name}-{written // 5}", passed(str(written), mode="debate"))
                written += 1
        return written

    with ThreadPoolExecutor(2) as pool:
        writers = [pool.submit(write, name) for name in "ab"]
        done = later.command(own_url, "migrate")
        migrated.set()
        written = sum(writer.result() for writer in writers)
    assert done.stdout == f"The schema is now at version {NEXT}.\n", done.stderr
    with Ledger(own_url) as starting:
        assert starting.submit_review("after", passed("a", mode="debate")).counted
        assert starting.verify().ok
    assert sql(own_url, "SELECT mode, count(*) FROM mine GROUP BY mode") == [("debate", written + 1)]
    assert column(own_url, "SELECT has_table_privilege('pg_monitor', 'ledger.reviews', 'SELECT')") == [True]
    with pytest.raises(SchemaError, match="Upgrade review-ledger"):
        migrate(own_url)


def test_a_table_that_differs_from_its_source_is_refused_before_the_commit(own_url, later):
    later.add_revision()
    later.edit("projections/reviews.sql", "AS named_key", r"\g<0>, 1 AS forgotten")
    refused = later.command(own_url, "migrate")
    assert (refused.returncode, "differ in forgotten integer" in refused.stderr) == (3, True)
    with Ledger(own_url) as ledger:
        assert ledger.submit_review("r", passed("a")).counted
    assert column(own_url, "SELECT ledger.schema_version()") == [SCHEMA_VERSION]


def test_a_migration_that_is_not_additive_stops_older_clients_before_any_write(own_url, later):
    later.add_revision()
    later.edit("ledger/store/schema/version.py", r'OLDEST_CLIENT = "\d+"', f'OLDEST_CLIENT = "{NEXT}"')
    with Ledger(own_url) as running, Ledger(own_url) as starting:
        running.open_run("r")
        assert later.command(own_url, "migrate").returncode == 0
        for ledger in (running, starting):
            with pytest.raises(SchemaError, match="Upgrade review-ledger"):
                ledger.submit_review("r", passed("a"))
    assert column(own_url, "SELECT count(*) FROM ledger.events") == [1]


def test_new_rules_event_versions_policy_fields_and_wording_leave_stored_runs_as_they_are(ledger, url, later):
    ledger.open_run("r", policy=Policy(patience=3))
    for review in (passed("a"), failed("b", "api", missing_evidence_ids=["E1"], summary="Wrong.")):
        ledger.submit_review("r", review)
    ledger.close_round("r")
    later.edit("ledger/protocol/versions.py", "3: _THIRD", r"\g<0>, 4: _THIRD")
    later.edit("ledger/protocol/events/traits.py", r"ReviewDecision, \*_ANSWER", r"\g<0>, upcasters=[same_facts] * 3")
    later.edit("ledger/protocol/events/traits.py", r"with_options_off\(3\)", r"\g<0>, same_facts")
    later.edit("ledger/protocol/models/policy.py", "    patience: ", r"    novelty: Flag = False\n\g<0>")
    later.edit("ledger/protocol/rules/arbitration.py", "} pass, {", "} for, {")
    later.edit("ledger/protocol/rules/rework.py", '"; ".join', '" / ".join')

    printed = later.run(
        url,
        "print(len(ledger.open_run('r', policy=Policy(patience=3)).events), len(ledger.explain('r').differences))\n"
        "review = ReviewDecision(verdict='pass', reviewer_agent_id='a')\n"
        "print(ledger.submit_review('r', review, round=2).events[-1].version)\n"
        "print(ledger.open_run('new').events[0].facts['rules_version'], ledger.verify().ok)",
    )

    assert printed == ["0", "0", "4", "4", "True"]
    for run_id in ("r", "new"):
        for call in (ledger.status, ledger.explain, ledger.close_round):
            with pytest.raises(UnreadableRecord, match="Upgrade review-ledger") as refused:
                call(run_id)
            assert "damaged" not in str(refused.value)


def test_an_unknown_method_is_never_taken_for_majority(ledger, url, later):
    later.edit("ledger/protocol/models/policy.py", '"unanimous"', r'\g<0>, "lottery"')
    later.edit("ledger/protocol/rules/methods.py", '    "majority": (.*)', r'\g<0>\n    "lottery": \1')
    later.run(
        url,
        "ledger.open_run('r', policy=Policy(method='lottery')); ledger.open_round('r', 1, panel=['a', 'b'])\n"
        "for name in 'ab': ledger.submit_review('r', ReviewDecision(verdict='pass', reviewer_agent_id=name))",
    )
    with pytest.raises(UnreadableRecord, match=r"lottery.*Upgrade review-ledger"):
        ledger.status("r")
    assert sql(url, "SELECT recorded_accepted, recomputed_accepted FROM ledger.verdict_mismatches") == [(True, None)]

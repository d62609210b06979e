import json
import random
from datetime import UTC, datetime

import pytest

from benchmarks.exports import minute, pull_request
from ledger import InvalidInput
from tests.queries.test_cookbook import QUERIES
from tests.support import column, public_data, sql

YES, NO = "APPROVED", "CHANGES_REQUESTED"


def unclean(url):
    return {int(run_id.split("#")[1]): kinds for run_id, kinds in sql(url, QUERIES[7])}


def test_a_real_repository_gives_the_independent_count(ledger, url):
    path, expected = (public_data(f"github_privacypass{part}.json") for part in ("", ".expected"))
    assert [ledger.import_file(path, format="github").reviews_added for _ in range(2)] == [292, 0]
    assert sorted(unclean(url)) == json.loads(expected.read_text())["unclean"]
    dates = [
        r["submittedAt"] for pull in json.loads(path.read_text()) for r in pull["reviews"] if r["state"] in (YES, NO)
    ]
    assert sorted(column(url, "SELECT occurred_at FROM ledger.reviews")) == sorted(map(datetime.fromisoformat, dates))
    assert ledger.verify().ok


STORIES = [
    ([("a", YES, "H", 1)], None),
    ([], "released_unapproved"),
    ([("a", "COMMENTED", "H", 1), ("b", "DISMISSED", "H", 2)], "released_unapproved"),
    ([("a", YES, "X", 1)], "released_other_artifact"),
    ([("a", YES, "", 1)], "released_other_artifact"),
    ([("a", NO, "H", 1), ("a", YES, "H", 2)], None),
    ([("a", YES, "H", 1), ("a", NO, "H", 2), ("a", YES, "H", 3)], None),
    ([("a", YES, "H", 1), ("b", NO, "H", 2)], "released_unapproved"),
    ([("a", NO, "X", 1), ("b", YES, "H", 2)], "objection_unanswered"),
    ([("a", NO, "X", 1), ("b", YES, "H", 2), ("a", YES, "X", 3)], None),
    ([("a", YES, "H", 1), ("b", YES, "X", 2)], None),
    ([("a", YES, "H", 1), ("a", NO, "X", 2)], "contested"),
    ([("a", YES, "H", 10)], None),  # in the second of the merge
    ([("a", YES, "H", 20)], "released_unapproved"),
    ([("a", YES, "X", 1), ("a", YES, "H", 20)], "released_other_artifact"),
    ([("a", YES, "H", 1), ("b", NO, "H", 20)], "contested"),
    ([("a", NO, f"X{n}", n) for n in range(8)] + [("a", YES, "H", 9)], None),
    ([("writer", YES, "H", 1)], "released_unapproved"),
]


def test_each_way_to_merge_gets_its_reason_and_keeps_its_verdicts(client, url, file):
    pulls = [pull_request(number, reviews, "H", 10) for number, (reviews, _) in enumerate(STORIES)]
    pulls.append(pull_request(99, [("", YES, "H", 1)], "H", 10, author={"login": ""}, labels=[{"name": "bug"}]))
    done = client.import_file(file(pulls, "prs.json"), format="github")
    assert unclean(url) == {number: [kind] for number, (_, kind) in enumerate(STORIES) if kind}
    assert done.reviews_added == 1 + sum(review[1] in (YES, NO) for reviews, _ in STORIES for review in reviews)
    story = client.explain("org/repo#99")
    assert (story.labels, story.rounds[0].votes[0].facts["reviewer_agent_id"]) == (
        {"bug": "true", "repository": "org/repo"},
        "ghost",
    )
    assert client.explain("org/repo#5", at=datetime(2021, 1, 1, 0, 1, tzinfo=UTC)).status == "reviewing"
    assert client.import_file(file(pulls, "prs.json"), format="github").events_added == 0
    assert client.verify().ok


def test_random_histories_match_a_plain_count_whether_imported_at_once_or_as_they_grew(ledger, url, file):
    chance, exports, expected = random.Random(1), [[], [], []], set()
    for number in range(300):
        commit, reviews, heads = 0, [], []
        for at in range(1, 7):
            commit += chance.random() < 0.25
            heads.append(f"c{commit}")
            if chance.random() < 0.6:
                reviews.append((chance.choice("abc"), chance.choice([YES, YES, YES, NO, "COMMENTED"]), heads[-1], at))
        last_words = {who: state for who, state, _, _ in reviews if state != "COMMENTED"}
        if NO in last_words.values() or (YES, heads[-1]) not in [review[1:3] for review in reviews]:
            expected |= {number, number + 1000}
        for export, now in zip(exports, (2, 4), strict=False):
            export.append(pull_request(number, [r for r in reviews if r[3] <= now], heads[now - 1], None))
        exports[2] += [pull_request(n, reviews, heads[-1], 10, title="Renamed") for n in (number, number + 1000)]
    for export in exports:
        ledger.import_file(file(export, "prs.json"), format="github")
    assert unclean(url).keys() == expected
    assert column(
        url, "SELECT count(*) FROM ledger.reviews WHERE NOT counted AND uncounted_reason <> 'superseded'"
    ) == [0]
    assert ledger.explain("org/repo#0").objective == "A change"
    assert ledger.verify().ok


@pytest.mark.parametrize(("state", "status"), [("OPEN", "reviewing"), ("CLOSED", "accepted")])
def test_an_approval_that_was_dismissed_since_the_last_export_approves_nothing(ledger, url, file, state, status):
    first = file([pull_request(1, [("a", YES, "H", 1)], "H", None, state=state)], "first.json")
    ledger.import_file(first, format="github")
    assert ledger.status("org/repo#1").status == status
    ledger.import_file(
        [file([pull_request(1, [("a", "DISMISSED", "H", 1)], "H", 5)], "b.json"), first], format="github"
    )
    assert unclean(url) == {1: ["released_unapproved"]}
    assert ledger.import_file(first.with_name("b.json"), format="github").events_added == 0


def test_dismissals_since_an_earlier_export_hide_nothing_that_a_fresh_import_lists(ledger, url, file):
    chance, earlier, later = random.Random(2), [], []
    for number in range(400):
        commits = sorted(chance.choice("GHH") for _ in range(5))
        reviews = [
            (chance.choice("ab"), chance.choice([YES, YES, NO]), commit, at) for at, commit in enumerate(commits)
        ]
        known, state = chance.randint(1, 5), chance.choice(["OPEN", "OPEN", "CLOSED"])
        earlier.append(pull_request(number, reviews[:known], commits[known - 1], None, state=state))
        reviews = [(who, "DISMISSED" if chance.random() < 0.3 else said, *rest) for who, said, *rest in reviews]
        later += [pull_request(n, reviews, commits[-1], 10) for n in (number, number + 1000)]
    added = [ledger.import_file(file(pulls, "prs.json"), format="github") for pulls in (earlier, later, later)]
    listed = unclean(url).keys()
    assert {number - 1000 for number in listed if number >= 1000} - listed == set()
    assert (added[2].events_added, ledger.verify().ok) == (0, True)


def test_a_list_that_gh_may_have_cut_is_named(ledger, file):
    pull = pull_request(7, [("a", "COMMENTED", "H", 1)] * 100, "H", 5)
    assert "[7]" in ledger.import_file(file([pull], "prs.json"), format="github").notices[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reviews": ...}, "reviews is missing. Export with: gh pr list"),
        ({"mergedAt": None}, "no mergedAt"),
        ({"createdAt": minute(0)[:-1]}, "createdAt: .*timezone"),
        ({"url": "nowhere"}, "names no pull request"),
    ],
)
def test_an_export_that_lacks_something_says_how_to_make_one(ledger, url, file, change, message):
    bad = {key: value for key, value in (pull_request(2, [], "H", 5) | change).items() if value is not ...}
    with pytest.raises(InvalidInput, match=message):
        ledger.import_file(file([pull_request(1, [], "H", 5), bad], "prs.json"), format="github")
    assert column(url, "SELECT run_id FROM ledger.events") == []

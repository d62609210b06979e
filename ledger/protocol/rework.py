"""Ordering rework, and saying whose fault it was."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

from ledger.protocol import limits
from ledger.protocol.arbitration import objects, tasks_named
from ledger.protocol.categories import Found, Matches, ReworkCategory, by_category, leading_category
from ledger.protocol.commands import issue_at
from ledger.protocol.events import Event, Facts, present
from ledger.protocol.fields import Model
from ledger.protocol.state import Rework, RunState, reassigned

# The facts of `rework.attributed` that were read from free text, so that a redacted run cannot recompute them.
CLASSIFICATION = ("root_cause", "basis", "keywords", "category_without_disagreement")


class ReworkAttribution(Model):
    target_task_id: str
    rework_reason: str = ""
    root_cause: ReworkCategory = ReworkCategory.UNKNOWN
    source_task_id: str | None = None
    introduced_by_agent_id: str | None = None
    detected_by_agent_id: str | None = None
    evidence: tuple[str, ...] = ()


def usable_targets(state: RunState, named: Iterable[str]) -> list[str]:
    """The named tasks that can be reworked. A run of one task needs no one to name it."""
    usable = [task for task in dict.fromkeys(named) if not state.tasks or task in state.tasks]
    return list(state.tasks) if not usable and len(state.tasks) == 1 else usable


def rework_after_vote(
    state: RunState, targets: list[str], reviews: Sequence[Event], failed_checks: Sequence[Event], disagreement: bool
) -> Iterator[Event]:
    named_by: dict[str, list[Event]] = {}
    for cause in (*reviews, *failed_checks):
        for task in tasks_named(cause.facts):
            named_by.setdefault(task, []).append(cause)
    objections = [*(review for review in reviews if objects(review.facts)), *failed_checks]
    keywords_in = cache(state.policy.vocabulary().found)  # One review can name many tasks.
    for target in targets:
        causes = named_by.get(target, objections)
        yield from _order(state, target, causes, disagreement, keywords_in, implied=target not in named_by)


def rework_by_a_person(state: RunState, targets: list[str], decision: Event) -> Iterator[Event]:
    keywords_in = cache(state.policy.vocabulary().found)
    for target in targets:
        yield from _order(state, target, [decision], False, keywords_in, implied=False)


def _order(
    state: RunState,
    target: str,
    causes: Sequence[Event],
    disagreement: bool,
    keywords_in: Callable[[str], Found],
    implied: bool,
) -> tuple[Event, Event]:
    """The request and its attribution, from the reviews, checks or human decision that caused it."""
    said = (statement for cause in causes for statement in _statements(cause, None if implied else target))
    statements = list(dict.fromkeys(filter(None, said)))
    evidence = list(dict.fromkeys(item for cause in causes for item in cause.prose.get("evidence", ())))
    matches = by_category(set().union(*map(keywords_in, statements + evidence)))
    source = _first(causes, "source_task_id") or target
    where = {"round": state.round, "artifact": state.artifact, "target_task_id": target}
    requested = present(**where, agent_id=state.tasks.get(target))
    attributed = present(
        **where,
        **_classification(_first(causes, "root_cause"), matches, disagreement),
        source_task_id=source,
        introduced_by_agent_id=state.tasks.get(source),
        detected_by_agent_id=_first(causes, "reviewer_agent_id") or _first(causes, "by"),
        failed_checks=list(dict.fromkeys(c.facts["criterion"] for c in causes if c.type == "check.recorded")),
    )
    # The causes hold the whole text. The copy is bounded, or a large panel naming many tasks would multiply it.
    prose = present(rework_reason="; ".join(_shortened(statements)), evidence=_shortened(evidence))
    return Event("rework.requested", requested, {}), Event("rework.attributed", attributed, prose)


def corrected(state: RunState, rework: Rework, correction: Event) -> Facts:
    """The cause and source after a person's correction. What they leave out stays as it was."""
    before, given = rework.blame, correction.facts
    source: str = given.get("source_task_id") or before["source_task_id"]
    agent = (
        before.get("introduced_by_agent_id") if source == before["source_task_id"] else _agent_of(state, source, rework)
    )
    return present(
        root_cause=given["root_cause"],
        source_task_id=source,
        introduced_by_agent_id=given.get("introduced_by_agent_id", agent),
    )


def _agent_of(state: RunState, task: str, rework: Rework) -> str | None:
    """Who held the task when the rework was ordered. It may have been reassigned since."""
    held = state.history[0].facts.get("tasks", {})
    for round in state.rounds[: rework.attribution.facts["round"]]:
        held = reassigned(held, round.opening)
    return held.get(task)  # type: ignore[no-any-return]


def _shortened(texts: list[str]) -> list[str]:
    kept, room = list[str](), limits.REASON_LENGTH
    for text in texts:
        if len(text) > room:
            return [*kept, text[:room] + "…"]
        kept.append(text)
        room -= len(text)
    return kept


def _first(causes: Sequence[Event], key: str) -> str | None:
    return next((cause.facts[key] for cause in causes if key in cause.facts), None)


def _statements(cause: Event, target: str | None) -> Iterator[str]:
    facts, prose = cause.facts, cause.prose
    yield prose.get("summary") or prose.get("reason", "")
    yield _joined(facts.get("criterion"), prose.get("detail"))
    yield from facts.get("failed_criteria", ())
    yield from (f"missing evidence {missing}" for missing in facts.get("missing_evidence_ids", ()))
    yield from prose.get("requested_changes", ())
    for position, issue in enumerate(facts.get("issues", ())):
        if issue["blocking"] and (target is None or issue.get("task_id", target) == target):
            stated = issue_at(facts, prose, position)
            yield _joined(stated["criterion"], stated.get("subject"), stated.get("requested_change"))


def _joined(*parts: str | None) -> str:
    return ": ".join(filter(None, parts))


def _classification(declared: str | None, matches: Matches, disagreement: bool) -> Facts:
    plain = declared or leading_category(matches, False).value
    category = declared or leading_category(matches, disagreement).value
    basis = "declared" if declared else "disagreement" if category != plain else "keywords" if matches else "none"
    return dict(zip(CLASSIFICATION, (category, basis, matches, plain), strict=True))

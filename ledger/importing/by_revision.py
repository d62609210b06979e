"""Taking a run's commands revision by revision: a round for each artifact that got a verdict before the release."""

from collections.abc import Sequence
from contextlib import suppress

from ledger.errors import WrongRound
from ledger.importing.places import Placed
from ledger.importing.plan import Plan
from ledger.protocol import commands
from ledger.protocol.events.kinds import AnyCommand, AnyEvent, RecordError, SubmitReview, untyped
from ledger.protocol.rules.state import RunState

_Answer = SubmitReview | RecordError


def by_revision(plan: Plan, rows: list[Placed]) -> None:
    """Each export of the run starts with its terms, and then its head: the latest artifact, as a round's opening.

    Its answers follow by time, each naming an artifact. If it has ended, a request to close and any release come last.
    """
    exports: list[list[AnyCommand]] = []
    for plan.place, command in rows:
        if command.type == "run.opened":
            exports.append([])
        exports[-1].append(command)
    for export in exports:
        _take_export(plan, export)


def _time(said: AnyCommand | AnyEvent) -> str:
    return said.facts.get("occurred_at", "")


def _artifact(said: AnyCommand) -> str:
    return said.facts.get("artifact") or ""


def _identity(said: AnyCommand | AnyEvent) -> tuple[object, ...]:
    """People edit their words, change their names and delete their accounts, between one export and the next."""
    return said.type, _time(said), said.facts.get("verdict") == "pass"


def _take_export(plan: Plan, export: list[AnyCommand]) -> None:
    state, head, known = plan.state, _artifact(export[1]), set(map(_identity, plan.state.history))
    release = export[-1] if export[-1].type == "run.released" else None
    answers = [said for said in export if said.type == "review.submitted" or said.type == "review.errored"]
    revived = _revived(state, [said for said in answers if not release or _time(said) <= _time(release)], known)
    new = [answer for answer in answers if _identity(answer) not in known or answer in revived]
    before = [answer for answer in new if not release or _time(answer) <= _time(release)]
    for artifact, answer in _in_order(before, head):
        is_due = answer.type == "review.submitted" and not (_round_of(state, artifact) or _round_of(state, head))
        if is_due or not state.rounds:
            _open(plan, artifact, _time(answer))
        _take(plan, answer)
    if not release or _identity(release) not in known:
        _end(plan, export, release, _was_dismissed(state, answers))
    for answer in new[len(before) :]:
        if not state.rounds:  # It needs one to be kept in, and must not count there.
            _open(plan, head, _time(answer))
            plan.close()
        _take(plan, answer)


def _end(plan: Plan, export: list[AnyCommand], release: AnyCommand | None, is_dismissed: bool) -> None:
    if not is_dismissed:
        if any(said.type == "round.close_requested" for said in export):
            plan.close()
    elif release and plan.state.status == "accepted":  # It was closed, and reopened.
        _open(plan, f"{_artifact(export[1])} (approval dismissed)", _time(release))
        plan.close()
    if release:
        plan.take(release)


def _revived(state: RunState, answers: Sequence[_Answer], known: set[tuple[object, ...]]) -> list[_Answer]:
    """The objections that stand again, since this export is the first to show the pass after them as dismissed."""
    dismissed = {_time(said) for said in answers if said.type == "review.errored" and _identity(said) not in known}
    passers = {
        event.facts["reviewer_agent_id"]
        for event in (state.history if dismissed else ())
        if event.type == "review.submitted" and event.facts["verdict"] == "pass" and _time(event) in dismissed
    }
    last_words = {said.facts["reviewer_agent_id"]: said for said in answers if said.type == "review.submitted"}
    return [said for name, said in last_words.items() if name in passers and said.facts["verdict"] == "fail"]


def _in_order(answers: Sequence[_Answer], head: str) -> list[tuple[str, _Answer]]:
    """Each with the artifact in whose turn it comes. People also review what is outdated, so the head is last."""
    verdicts = [answer for answer in answers if answer.type == "review.submitted"]
    if not (artifacts := sorted(dict.fromkeys(map(_artifact, verdicts)), key=head.__eq__)):
        return [(_artifact(answer), answer) for answer in answers]
    turns = {artifact: turn for turn, artifact in enumerate(artifacts)}
    last_words = {verdict.facts["reviewer_agent_id"]: verdict for verdict in verdicts}
    furthest: dict[str, int] = {}
    placed, turn = [], 0
    for answer in answers:
        reviewer, turn = answer.facts["reviewer_agent_id"], turns.get(_artifact(answer), turn)
        furthest[reviewer] = max(furthest.get(reviewer, 0), turn)
        # An objection that is its reviewer's last word stands, even if they had passed a later artifact.
        stands = answer is last_words.get(reviewer) and answer.facts.get("verdict") == "fail"
        placed.append((furthest[reviewer] if stands else turn, answer))
    return [(artifacts[turn], answer) for turn, answer in sorted(placed, key=lambda pair: pair[0])]


def _round_of(state: RunState, artifact: str) -> int | None:
    return next((round.number for round in reversed(state.rounds) if round.artifact == artifact), None)


def _open(plan: Plan, artifact: str, occurred_at: str) -> None:
    plan.close()
    with suppress(WrongRound):  # A person has ended the run, so what follows is late.
        plan.open(commands.open_round(len(plan.state.rounds) + 1, artifact), occurred_at)


def _take(plan: Plan, answer: _Answer) -> None:
    """In its artifact's round, or else in the latest. An objection never goes back before its reviewer's own vote."""
    state, reviewer = plan.state, answer.facts["reviewer_agent_id"]
    round = _round_of(state, _artifact(answer)) or state.round
    if answer.type == "review.errored":
        del untyped(answer.facts)["artifact"]
    else:
        if answer.facts["verdict"] == "fail":
            round = max([round, *(later.number for later in state.rounds if reviewer in later.votes)])
        if reviewer in state.rounds[round - 1].votes:
            answer.facts["supersedes"] = True
    answer.facts["round"] = round
    plan.take(answer)


def _was_dismissed(state: RunState, answers: Sequence[_Answer]) -> bool:
    """Whether the last round has only passes that an earlier export showed, and that this one takes back."""
    errors = {_time(answer) for answer in answers if answer.type == "review.errored"}
    votes = [vote for round in state.rounds[-1:] for _, vote in round.votes.values()]
    return bool(votes) and all(vote.facts["verdict"] == "pass" and _time(vote) in errors for vote in votes)

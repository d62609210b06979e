"""What "clean" means: the ways in which a run is accepted, or ships, without clean approval.

This is the one place that decides them, under every version of the rules. Only `rejected_elsewhere` is not here: it
spans runs, so projections/rejections.sql joins it.
"""

from collections.abc import Iterable, Iterator

from ledger.protocol.events.facts import ExceptionFacts, ReleaseFacts, WithdrawalFacts
from ledger.protocol.events.kinds import AnyEvent, Event, ExceptionChange
from ledger.protocol.fields import RESERVATIONS
from ledger.protocol.models.outcomes import ExceptionKind, panel_accepted
from ledger.protocol.rules.authorship import self_reviewed
from ledger.protocol.rules.last_words import standing_objections
from ledger.protocol.rules.state import Acceptance, FailLabel, Round, RunState, Word

ELSEWHERE = "rejected_elsewhere:"  # how the id of such an exception begins

Exceptions = Iterator[ExceptionFacts]


def may_change_exceptions(state: RunState, event: AnyEvent) -> bool:
    if event.type == "run.released" or event.facts.get("status") == "accepted":
        return True
    is_late = event.facts.get("uncounted_reason") == "late" and event.type != "review.errored"
    return state.was_accepted and (is_late or event.type == "run.annotated")


def exception_changes(state: RunState, event: AnyEvent) -> list[ExceptionChange]:
    """What this event does to the exceptions. It is the last that the state has taken in, and it may change them."""
    if event.type == "run.released":
        return _raised(_of_release(state, event.facts))
    if event.type == "run.annotated":
        held = (one for one in state.exceptions.values() if one["kind"] == "annotated_wrong")
        return _difference(held, (one for accepted in _acceptances(state, 1) for one in accepted.annotated_wrong()))
    if event.type == "review.submitted" or event.type == "check.recorded":
        return _after_a_late_answer(state, state.rounds[event.facts["round"] - 1])
    return _raised(one for accepted in _acceptances(state, state.round) for one in accepted.exceptions())


def revoking_labels(state: RunState, accepted: Round) -> Iterator[FailLabel]:
    """Each fail label that stands on this round, or on another of its artifact."""
    for (number, _), label in state.fail_labels.items():
        if number == accepted.number or (accepted.artifact and state.rounds[number - 1].is_about(accepted.artifact)):
            yield label


def id_of(kind: ExceptionKind, round: int, seq: int | None = None) -> str:
    """It names the event that objected, if one did, so that a waiver never covers a later objection."""
    return f"{kind}:{round}" if seq is None else f"{kind}:{round}:{seq}"


def _raised(exceptions: Iterable[ExceptionFacts]) -> list[ExceptionChange]:
    return [Event("exception.raised", facts, {}) for facts in exceptions]


def _difference(held: Iterable[ExceptionFacts], due: Iterable[ExceptionFacts]) -> list[ExceptionChange]:
    before, after = {one["id"]: one for one in held}, {one["id"]: one for one in due}
    changes: list[ExceptionChange] = []
    for exception_id, one in before.items():
        if exception_id not in after:
            withdrawn = WithdrawalFacts(id=exception_id, kind=one["kind"], round=one["round"])
            changes.append(Event("exception.withdrawn", withdrawn, {}))
    for exception_id, one in after.items():
        if exception_id not in before:
            changes += _raised([one])
        elif before[exception_id]["detail"] != one["detail"]:
            changes += _raised([{**one, "restated": True}])
    return changes


def _of_release(state: RunState, release: ReleaseFacts) -> Exceptions:
    kind: ExceptionKind
    detail, round = f"shipped {release['artifact']}", release["round"]
    if not release["approved"]:
        kind = "released_unapproved"
    elif release.get("matches_accepted") is False:
        kind, detail = "released_other_artifact", f"{detail}, accepted {release['accepted_artifact']}"
    else:
        return
    yield ExceptionFacts(
        id=id_of(kind, round, state.seq), kind=kind, round=round, detail=detail, blocks=False, cause=state.seq
    )


def _after_a_late_answer(state: RunState, round: Round) -> list[ExceptionChange]:
    """An objection contests the acceptance of its own round and of every later one, in place of its speaker's last."""
    word = round.words[-1] if round.words and round.words[-1].seq == state.seq else None
    changes: list[ExceptionChange] = []
    for accepted in _acceptances(state, round.number):
        if accepted.round.number > 1:
            prefix = id_of("objection_unanswered", accepted.round.number) + ":"
            held = (one for exception_id, one in state.exceptions.items() if exception_id.startswith(prefix))
            changes += _difference(held, accepted.unanswered())
        if word:
            changes += _raised([accepted.contested_by(word)])
    return changes


def _acceptances(state: RunState, first_round: int) -> list["_Accepted"]:
    return [_Accepted(state, round, round.acceptance) for round in state.rounds[first_round - 1 :] if round.acceptance]


def _objected(word: Word) -> str:
    kind, name = word.speaker
    return f"{name} failed" if kind == "check.recorded" else f"{name} objected"


class _Accepted:
    """A round that was accepted, by its vote or by people."""

    def __init__(self, state: RunState, round: Round, acceptance: Acceptance) -> None:
        self._state, self.round, self._acceptance = state, round, acceptance

    def exceptions(self) -> Exceptions:
        """As it is accepted."""
        yield from self._dissent()
        yield from self._by_people() if self.round.approvals else self._by_the_vote()
        for word in self.round.words:
            if word.answer.facts.get("uncounted_reason") not in (None, "duplicate"):
                yield self.contested_by(word)
        yield from map(self.contested_by, self._objections_since_its_close())
        yield from self.unanswered()
        yield from self.annotated_wrong()

    def _exception(
        self, kind: ExceptionKind, detail: str, cause: int, blocks: bool = False, word: Word | None = None
    ) -> ExceptionFacts:
        number = self.round.number
        exception = ExceptionFacts(
            id=id_of(kind, number, word.seq if word else None),
            kind=kind,
            round=word.answer.facts["round"] if word else number,
            detail=detail,
            blocks=blocks,
            cause=cause,
            accepted_round=number,
        )
        if self._state.policy.revisions and not self._state.gate:
            # Where an earlier acceptance approves no release, any revision ends its listing.
            exception["listed_until"] = "accepted" if self._state.rules.releases_find_their_round else "reviewing"
        return exception

    def _objections_since_its_close(self) -> Iterator[Word]:
        """Those to its artifact that came for an earlier round while it waited for people. Its vote never saw them."""
        round = self.round
        if not (round.approvals and round.closed_at and self._state.rules.remembers_objections):
            return
        for earlier in self._state.rounds[: round.number - 1]:
            for word in (word for word in earlier.words if word.seq > round.closed_at):
                if (artifact := word.answer.facts.get("artifact", earlier.artifact)) and round.is_about(artifact):
                    yield word

    def _dissent(self) -> Exceptions:
        closing, closed_at = self.round.closing, self.round.closed_at
        if (
            not closing
            or not panel_accepted(closing["status"], closing.get("reason"))
            or not (vote := closing.get("verdict"))
        ):
            return
        if fails := vote["fail_votes"]:
            kind: ExceptionKind = "outweighed" if vote["method"] == "learned" else "accepted_over_dissent"
            yield self._exception(kind, f"{fails} of {vote['pass_votes'] + fails} failed it", closed_at)
        elif not self._state.rules.passes_can_object:
            for word in filter(self._passed_with_an_objection, self.round.words):
                detail = f"{word.speaker[1]} passed it with an objection"
                yield self._exception("accepted_over_dissent", detail, closed_at, word=word)

    def _passed_with_an_objection(self, word: Word) -> bool:
        """Rules 1 took that for a plain pass. A vote that replaces it withdraws it."""
        facts = word.answer.facts
        if facts.get("verdict") != "pass" or RESERVATIONS.isdisjoint(facts):
            return False
        return facts.get("uncounted_reason") in (None, "duplicate") and self.round.votes[word.speaker[1]][0] <= word.seq

    def _by_the_vote(self) -> Exceptions:
        state, round, seq = self._state, self.round, self._acceptance.seq
        if round.closing and (missing := round.closing.get("missing_reviewers")):
            yield self._exception("incomplete_panel", f"no vote from {', '.join(missing)}", seq)
        if task := self_reviewed(state, round):
            detail = f"task {task} was passed only by its own author"
            yield self._exception("self_approved", detail, seq, blocks=not state.policy.self_approval)

    def _by_people(self) -> Exceptions:
        state, round, seq = self._state, self.round, self._acceptance.seq
        if self._acceptance.waited_for != "approval_required":
            yield self._exception("accepted_by_person", f"accepted by {', '.join(round.approved_by)}", seq)
        # A person may accept a round that never closed, so here the seats are counted.
        skipped = round.closing.get("skipped_reviewers", ()) if round.closing else ()
        if missing := {*round.panel, *state.absent_vetoes(round)}.difference(round.votes, skipped):
            yield self._exception("incomplete_panel", f"no vote from {', '.join(sorted(missing))}", seq)
        if authors := [person for person in round.approved_by if state.is_author(person)]:
            detail = f"accepted by its own author, {', '.join(authors)}"
            yield self._exception("self_approved", detail, seq, blocks=not state.policy.self_approval)

    def _blocks(self, objection: Word) -> bool:
        """Unless the people who accepted could all see it."""
        kind, name = objection.speaker
        first_approval = min((seq for seq, _ in self.round.approvals.values()), default=0)
        return (kind == "check.recorded" or self._state.policy.holds_veto(name)) and objection.seq > first_approval

    def contested_by(self, word: Word) -> ExceptionFacts:
        if word.seq > self._acceptance.seq:
            detail, cause = f"{_objected(word)} after acceptance", word.seq
        else:
            detail = f"{_objected(word)}, not counted: {word.answer.facts['uncounted_reason']}"
            cause = self._acceptance.seq
        return self._exception("contested", detail, cause, self._blocks(word), word)

    def unanswered(self) -> Exceptions:
        seq = self._acceptance.seq
        for word in standing_objections(self._state, self.round) if self.round.number > 1 else ():
            if (number := word.answer.facts["round"]) < self.round.number and word.seq < seq:
                detail = f"{_objected(word)} in round {number}, and was not heard again"
                yield self._exception("objection_unanswered", detail, seq, self._blocks(word), word)

    def annotated_wrong(self) -> Exceptions:
        """These stay listed whatever follows."""
        number = self.round.number
        for seq, own_incident, _ in revoking_labels(self._state, self.round):
            # Earlier rules let anyone's later incident stand in for it.
            incident = (self._state.rules.records_exceptions and own_incident) or self._state.incident
            yield ExceptionFacts(
                id=id_of("annotated_wrong", number, seq),
                kind="annotated_wrong",
                round=number,
                detail=incident or "it should have failed",
                blocks=True,
                cause=seq,
                accepted_round=number,
            )

"""May this ship? Anything that is unknown or damaged may not."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ledger.addresses import run_url
from ledger.errors import UnreadableRecord
from ledger.integrity.gates import Gate, gives, no_such_gate, versions_of
from ledger.integrity.replay import replay_into
from ledger.protocol.fields import check_id
from ledger.protocol.gate_streams import stream_of
from ledger.protocol.models.outcomes import RunException
from ledger.protocol.rules.state import Round, RunState
from ledger.protocol.step import exceptions_of
from ledger.queries.rejections import Rejection, as_exceptions
from ledger.reports.wording import plain
from ledger.results import Result
from ledger.store.connections.session import Rows
from ledger.store.records import records
from ledger.store.writing.command_loop import Executor
from ledger.store.writing.streams import read_streams

_RUNS = "SELECT * FROM ledger.runs_of_artifact(CAST($1 AS text), CAST($2 AS text))"


@dataclass(frozen=True)
class Clearance(Result):
    """It is about the artifact's review, and authorises no action."""

    cleared: bool
    run_id: str | None  # of the acceptance that clears it, or else of the run that the first reason is about
    round: int | None
    reasons: tuple[str, ...]  # why not: a sentence each, with the way out
    url: str | None = None  # of that run's page, if this came from a server
    base: str | None = None  # of the round that clears it

    def __bool__(self) -> bool:
        return self.cleared


class _Reason(NamedTuple):
    sentence: str
    run_id: str | None = None
    round: int | None = None


def clearance(executor: Executor, gate: str | None, artifact: str, origin: str | None) -> tuple[Clearance, int]:
    """If it is cleared, with the seq at which its run stood."""
    own_stream = [] if gate is None else [stream_of(gate)]
    executor.require_fresh_reads()
    rejections: dict[str, list[Rejection]] = {}
    for run_id, exception_id, round, detail in executor.session.rows(
        _RUNS, (gate, check_id("artifact", artifact)), True
    ):
        rejections.setdefault(run_id, []).extend([(exception_id, round, detail)] if exception_id else [])
    streams = read_streams(executor.session, [*own_stream, *rejections])
    executor.heed_losses({run_id: streams.get(run_id, []) for run_id in rejections})
    try:
        versions = versions_of(records(streams.get(own_stream[0], ()))) if own_stream else []
    except UnreadableRecord as error:
        return _refusal([_Reason(str(error))], origin), 0
    if gate is not None and not versions:
        return _refusal([_Reason(no_such_gate(gate))], origin), 0

    inquiry = _Inquiry(gate, versions, artifact)
    for run_id, found in rejections.items():
        inquiry.examine(run_id, streams.get(run_id, []), found)
    if inquiry.blocks or not inquiry.clearing:
        return _refusal(inquiry.blocks or inquiry.lacks or [inquiry.never_reviewed()], origin), 0
    # A release that is sent again must find its own record, also when a later run has accepted the artifact too.
    state, accepted = min(inquiry.clearing, key=lambda one: not _has_shipped(one[0], artifact))
    url, base = run_url(origin, state.run_id), accepted.opening.facts.get("base")
    return Clearance(True, state.run_id, accepted.number, (), url, base), state.seq


def _has_shipped(state: RunState, artifact: str) -> bool:
    return any(event.type == "run.released" and event.facts["artifact"] == artifact for event in state.history)


def _refusal(reasons: list[_Reason], origin: str | None) -> Clearance:
    links = [run_url(origin, reason.run_id) if reason.run_id else None for reason in reasons]
    sentences = tuple(
        f"{one.sentence} {link}" if link else one.sentence for one, link in zip(reasons, links, strict=True)
    )
    return Clearance(False, reasons[0].run_id, reasons[0].round, sentences, links[0])


class _Inquiry:
    """What the runs of one artifact come to. Each is replayed, so none is taken at a projection's word."""

    def __init__(self, gate: str | None, versions: list[Gate], artifact: str) -> None:
        self._gate, self._versions, self._artifact = gate, versions, artifact
        self._oldest_version = max((one.version for one in versions if one.retire_earlier), default=0)
        self.clearing: list[tuple[RunState, Round]] = []  # the latest first
        self.blocks: list[_Reason] = []  # Each stands against any acceptance.
        self.lacks: list[_Reason] = []  # why a round of it clears nothing

    def never_reviewed(self) -> _Reason:
        where = "without a gate" if self._gate is None else f"of gate {self._gate!r}"
        return _Reason(f"No run {where} has reviewed exactly {self._artifact!r}; have it reviewed in one.")

    def examine(self, run_id: str, rows: Rows, rejections: list[Rejection]) -> None:
        state = RunState(run_id)
        try:
            is_sound = bool(rows) and replay_into(state, records(rows)).matches
        except UnreadableRecord:
            is_sound = False
        if not is_sound:
            said = f"The record of run {run_id!r} is damaged, or from a later release; run `review-ledger verify`."
            self.blocks.append(_Reason(said, run_id))
        elif state.gate != self._gate:
            return
        elif self._gate is not None and not gives(self._versions, state.gate_version, state.policy):
            said = f"Run {run_id!r} was not decided by the policy of its gate; run `review-ledger verify`."
            self.blocks.append(_Reason(said, run_id))
        else:
            rounds = [round for round in state.rounds if round.is_about(self._artifact)]
            # Whatever was rejected elsewhere stands against the current acceptances too, whose approvers can waive it.
            is_retired = (state.gate_version or 0) < self._oldest_version
            self.blocks += _blocking(state, {round.number for round in rounds}, [] if is_retired else rejections)
            self._weigh(state, [round for round in rounds if round.artifact == self._artifact], is_retired)

    def _weigh(self, state: RunState, rounds: list[Round], is_retired: bool) -> None:
        accepted = [round for round in rounds if round.acceptance]
        if rounds and is_retired:
            said = (
                f"Run {state.run_id!r} reviewed it under version {state.gate_version} of the gate, which version "
                f"{self._oldest_version} retired; have it reviewed again, in a new run."
            )
            self.lacks.append(_Reason(said, state.run_id, rounds[-1].number))
        elif accepted:
            self.clearing.append((state, accepted[-1]))
        elif rounds:
            said = f"Round {rounds[-1].number} of run {state.run_id!r} {_standing(state, rounds[-1])}."
            self.lacks.append(_Reason(said, state.run_id, rounds[-1].number))


def _blocking(state: RunState, rounds: set[int], rejections: list[Rejection]) -> Iterator[_Reason]:
    own = [(state.exceptions[one.id].get("accepted_round"), one) for one in exceptions_of(state)]
    for round, exception in (*own, *((one.round, one) for one in as_exceptions(state, rejections))):
        if exception.blocks and round in rounds:
            yield _Reason(_about(exception, state.run_id, round), state.run_id, round)


def _about(exception: RunException, run_id: str, round: int) -> str:
    return (
        f"Run {run_id!r} accepted it in round {round}, but that is {plain(exception.kind)} ({exception.detail[:200]}); "
        f"change the work, or have an approver run "
        f"`review-ledger waive {shlex.join([run_id, exception.id])} --reason WHY`."
    )


def _standing(state: RunState, round: Round) -> str:
    """Of one that has not accepted."""
    if round.number < state.round or state.status == "rework":
        return "did not accept it; mend what was found, and have the new version reviewed"
    if state.status == "failed":
        return "failed it; mend what was found, and have the new version reviewed in a new run"
    if state.status == "human_review":
        return f"waits for a person, since {plain(state.reason or state.status)}; ask an approver to decide it"
    absent = [*round.unanswered, *state.missing_checks()]
    return f"still waits for {', '.join(absent[:10])}; ask again later" if absent else "is still open; close it"

"""The exceptions and releases of rules 3, as docs/rules.md words them, with none of the library's rules.

Everything is worked out afresh from the inputs and the outcomes of rounds. The events that raise and withdraw
exceptions are never read. Only the form of an id is taken from the library, since a waiver names one.
"""

from itertools import takewhile
from typing import NamedTuple

from tests.oracle import digest, of_type, person, same, standing_objections


class Expected(NamedTuple):
    id: str
    kind: str
    round: int
    blocks: bool
    waived_by: tuple[str, ...]
    accepted_round: int | None
    release_seq: int | None

    @property
    def row(self):
        return self[:5]


class Judgement(NamedTuple):
    round: int
    approved: bool
    other_artifact: bool


def waived_by(run, exception_id):
    people = [waiver.facts["by"] for waiver in run.waivers if waiver.facts["exception_id"] == exception_id]
    enough = run.policy["approvals"]
    return tuple(people) if len(set(map(person, people))) >= enough else ()


def expect(run, kind, round, *marks, blocks=False, about=None, release_seq=None):
    exception_id = ":".join(map(str, (kind, round, *marks)))
    waivers = waived_by(run, exception_id)
    accepted_round = None if release_seq else round
    return Expected(exception_id, kind, about or round, blocks and not waivers, waivers, accepted_round, release_seq)


def whose(label):
    return person(label.facts.get("by", "")), label.facts["round"]


def standing_labels(run):
    """Each person's latest label on each round, where that is a fail."""
    latest = {whose(label): label for label in of_type(run.events, "run.annotated")}
    return [label for label in latest.values() if label.facts["verdict"] == "fail"]


def fails_since_the_last_pass(run, label):
    theirs = [one for one in of_type(run.events, "run.annotated") if whose(one) == whose(label)]
    return takewhile(lambda one: one.facts["verdict"] == "fail", reversed(theirs))


def labels_against(run, round):
    artifact = run.artifact(round)
    return [
        label
        for label in standing_labels(run)
        if label.facts["round"] == round or same(artifact, run.artifact(label.facts["round"]))
    ]


def of_the_decision(run, round):
    closed, votes = run.closing(round), run.votes(round)
    panel_accepted = closed.get("status") == "accepted" or closed.get("reason") == "approval_required"
    people = [decision.facts["by"] for decision in run.accepted_by(round)]
    then = run.before(run.acceptances[round])

    if panel_accepted and any(run.is_a_fail_vote(vote) for vote in votes):
        yield expect(run, "outweighed" if run.policy["method"] == "learned" else "accepted_over_dissent", round)
    if people and then.reason != "approval_required":
        yield expect(run, "accepted_by_person", round)
    seats = {*run.opening(round).get("panel", ()), *(run.policy["vetoes"] or ())}
    if seats - {vote["reviewer_agent_id"] for vote in votes} - set(closed.get("skipped_reviewers", ())):
        yield expect(run, "incomplete_panel", round)
    if then.authors & set(map(person, people)) or (not people and then.is_self_reviewed(round)):
        yield expect(run, "self_approved", round, blocks=not run.policy["self_approval"])


def of_objections(run, round):
    accepted, people = run.acceptances[round], run.accepted_by(round)

    def blocks(objection):
        everyone_saw_it = bool(people) and objection.seq < people[0].seq
        return not everyone_saw_it and (objection.type == "check.recorded" or run.holds_veto(objection.facts))

    def of(kind, objection):
        return expect(run, kind, round, objection.seq, blocks=blocks(objection), about=objection.facts["round"])

    for objection in run.objections:
        facts = objection.facts
        uncounted = facts["round"] == round and not facts["counted"] and facts["uncounted_reason"] != "duplicate"
        closed = [one.seq for one in of_type(run.events, "round.closed") if one.facts["round"] == round]
        while_it_waited = people and closed and facts["round"] < round and objection.seq > closed[0]
        if while_it_waited and objection.seq < accepted.seq and same(run.artifact_of(objection), run.artifact(round)):
            yield of("contested", objection)
        if uncounted or (facts["round"] <= round and objection.seq > accepted.seq):
            yield of("contested", objection)

    for word in standing_objections([event for event in run.events if event.facts.get("round", 0) <= round]):
        if word.facts["round"] < round and word.seq < accepted.seq:
            yield of("objection_unanswered", word)


def of_labels(run, round):
    for label in labels_against(run, round):
        yield expect(run, "annotated_wrong", round, label.seq, blocks=True)


def rejections(run):
    """Each event that speaks against an artifact, with that artifact, unless its own round overruled it."""
    decisions = [one for one in of_type(run.events, "human.decided") if one.facts["decision"] in ("reject", "rework")]
    for event in (*run.objections, *decisions, *standing_labels(run)):
        round, artifact = event.facts["round"], run.artifact_of(event)
        was_accepted = round in run.acceptances and same(run.artifact(round), artifact)
        if artifact and (event.type == "run.annotated" or not was_accepted):
            yield event, artifact


def rejected_elsewhere(run, round, runs):
    artifact = run.artifact(round)
    found = [
        event
        for event, other in rejections(run)
        if same(other, artifact) and event.facts["round"] > round and event.type != "run.annotated"
    ]
    for other_run in runs:
        if other_run.id != run.id and digest(artifact):
            found += [event for event, other in rejections(other_run) if same(other, artifact)]
    return [expect(run, "rejected_elsewhere", round, event.seq, event.run_id, blocks=True) for event in found]


def judge(run, release):
    then, artifact, shipped = run.before(release), release.facts["artifact"], release.facts.get("occurred_at")
    exact = [round for round in then.acceptances if then.artifact(round) == artifact]
    round = max(exact, default=then.round)
    if round not in then.acceptances:
        return Judgement(round, approved=False, other_artifact=False)

    def revokes(label):
        times = [one.facts.get("occurred_at") for one in fails_since_the_last_pass(then, label)]
        shipped_first = shipped and all(not labelled or shipped < labelled for labelled in times)
        return not shipped_first and not expect(then, "annotated_wrong", round, label.seq).waived_by

    accepted = then.acceptances[round].facts.get("occurred_at")
    too_early = shipped and accepted and shipped < accepted
    sent_back = [one for one in of_type(then.events, "human.decided") if one.facts["decision"] == "rework"]
    objected = not then.artifact(round) and any(
        one.facts["round"] < round and same(then.artifact_of(one), artifact) for one in (*then.objections, *sent_back)
    )
    approved = not too_early and not objected and not any(map(revokes, labels_against(then, round)))
    return Judgement(round, approved, other_artifact=then.artifact(round) not in (None, artifact))


def judgements(run):
    return {release.seq: judge(run, release) for release in of_type(run.events, "run.released")}


def own_exceptions(run):
    """What `Step.exceptions` holds."""
    found = [
        exception
        for round in run.acceptances
        for source in (of_the_decision, of_objections, of_labels)
        for exception in source(run, round)
    ]
    for seq, (round, approved, other_artifact) in judgements(run).items():
        if not approved or other_artifact:
            kind = "released_other_artifact" if approved else "released_unapproved"
            found.append(expect(run, kind, round, seq, release_seq=seq))
    return found


def all_exceptions(run, runs):
    return own_exceptions(run) + [one for round in run.acceptances for one in rejected_elsewhere(run, round, runs)]


def listed(run, exceptions):
    """What `ledger.acceptance_exceptions` holds."""
    shipped = {judgement.round for judgement in judgements(run).values() if judgement.approved}
    shown = {None, max(run.acceptances, default=None), *shipped}
    return [one for one in exceptions if one.accepted_round in shown or one.kind == "annotated_wrong"]


def paired(run, exceptions):
    """What `ledger.release_exceptions` holds, each with the seq of its release."""
    return [
        (seq, one)
        for seq, judgement in judgements(run).items()
        for one in listed(run, exceptions)
        if one.release_seq == seq or one.accepted_round == judgement.round
    ]


def assert_each_waiver_was_permitted(run):
    for waiver in run.waivers:
        then, exception_id = run.before(waiver), waiver.facts["exception_id"]
        assert then.may_accept(waiver.facts["by"])
        assert exception_id.startswith("rejected_elsewhere") or exception_id in {one.id for one in own_exceptions(then)}
        earlier = [one.facts["by"] for one in then.waivers if one.facts["exception_id"] == exception_id]
        assert person(waiver.facts["by"]) not in map(person, earlier)
        assert ("waived_by" in waiver.facts) == (len(earlier) + 1 >= run.policy["approvals"])

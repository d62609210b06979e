"""What must hold of any run, worked out from its events with none of the library's rules."""

import re
import unicodedata
from functools import cached_property

LISTS = ("failed_criteria", "recommended_rework", "missing_evidence_ids")


def of_type(events, event_type):
    return [event for event in events if event.type == event_type]


def blocking_ids(review):
    pairs = zip(review.get("issue_ids", ()), review.get("issues", ()), strict=True)
    return [issue_id for issue_id, issue in pairs if issue["blocking"]]


def is_objection(facts):
    if "passed" in facts:
        return not facts["passed"]
    return facts["verdict"] == "fail" or bool(blocking_ids(facts)) or any(key in facts for key in LISTS)


def last_words(events):
    """By speaker. An error or an uncounted pass withdraws nothing."""
    said = of_type(events, "review.submitted") + of_type(events, "check.recorded")
    said.sort(key=lambda event: (event.facts["round"], event.seq))
    return {
        (event.type, event.facts.get("reviewer_agent_id") or event.facts["criterion"]): event
        for event in said
        if event.facts["counted"] or is_objection(event.facts)
    }


def is_resolved(issue_id, word, events):
    return any(
        closed.facts["round"] > word.facts["round"] and issue_id in closed.facts.get("resolved_issue_ids", ())
        for closed in of_type(events, "round.closed")
        if closed.seq > word.seq
    )


def standing_objections(events):
    def is_settled(word):
        facts = word.facts
        tasks = {issue.get("task_id") for issue in facts.get("issues", ()) if issue["blocking"]}
        vetoes_more = (
            facts.get("verdict") == "fail" and None not in tasks and set(facts.get("affected_tasks", ())) - tasks
        )
        if not tasks or vetoes_more or any(key in facts for key in LISTS):
            return False
        return all(is_resolved(issue_id, word, events) for issue_id in blocking_ids(facts))

    words = last_words([event for event in events if event.facts.get("counted") or not is_settled(event)]).values()
    return [word for word in words if is_objection(word.facts) and not is_settled(word)]


def assert_each_acceptance_was_earned(events):
    policy, rules = events[0].facts["policy"], events[0].facts["rules_version"]

    def holds_veto(review):
        return policy.get("vetoes") is None or review["reviewer_agent_id"] in policy["vetoes"]

    for closed in of_type(events, "round.closed"):
        if closed.facts["status"] != "accepted" and closed.facts.get("reason") != "approval_required":
            continue
        assert (closed.facts["status"] == "accepted") != policy.get("require_human", False)
        before = [event for event in events[: closed.seq] if event.facts.get("counted")]
        replaced = {event.facts.get("replaces") for event in before}
        reviews = [event for event in of_type(before, "review.submitted") if event.seq not in replaced]
        votes = [review.facts for review in reviews if review.facts["round"] == closed.facts["round"]]
        checks = [e.facts for e in of_type(before, "check.recorded") if e.facts["round"] == closed.facts["round"]]
        panel = of_type(events, "round.opened")[closed.facts["round"] - 1].facts.get("panel", ())

        assert len({vote["reviewer_agent_id"] for vote in votes}) >= policy["min_reviewers"]
        assert all(check["passed"] for check in checks)
        assert set(policy["required_checks"]) <= {check["criterion"] for check in checks}
        assert not any(holds_veto({"reviewer_agent_id": seat}) for seat in closed.facts.get("skipped_reviewers", ()))
        if policy["require_full_panel"]:
            heard = {vote["reviewer_agent_id"] for vote in votes}
            assert set(panel) == heard.union(closed.facts.get("skipped_reviewers", ())) or not panel
        for vote in filter(holds_veto, votes):
            assert not (vote["verdict"] == "fail" and "affected_tasks" in vote)
            assert rules == 1 or vote["verdict"] == "fail" or not is_objection(vote)
        assert policy["method"] != "unanimous" or not any(map(is_objection, votes))
        for review in reviews:
            if holds_veto(review.facts):
                assert all(is_resolved(i, review, events[: closed.seq]) for i in blocking_ids(review.facts))
    if rules >= 3:
        assert_rules_3_were_kept(History(events))


def person(name):
    visible = (letter for letter in unicodedata.normalize("NFKC", name) if unicodedata.category(letter) != "Cf")
    return "".join(visible).casefold()


def digest(artifact):
    match = re.fullmatch(r"(?:.*:)?([0-9a-f]{40}|[0-9a-f]{64})", (artifact or "").lower())
    return match and match[1]


def same(artifact, other):
    """Whether what was said against the one holds against the other. A digest is the same in any spelling."""
    return bool(artifact) and (digest(artifact) or artifact) == (digest(other) or other)


class History:
    """A run's events up to some point, in the terms of docs/rules.md."""

    def __init__(self, events):
        self.events = [event for event in events if event.type not in ("exception.raised", "exception.withdrawn")]
        self.id, self.policy = events[0].run_id, events[0].facts["policy"]
        self.round = len(of_type(events, "round.opened")) or 1
        self.waivers = of_type(events, "exception.waived")
        changes = [event for event in self.events if "status" in event.facts]
        self.status, self.reason = changes[-1].facts["status"], changes[-1].facts.get("reason")
        self.acceptances = {event.facts["round"]: event for event in changes if event.facts["status"] == "accepted"}

    def before(self, event):
        return History([earlier for earlier in self.events if earlier.seq < event.seq])

    def in_round(self, round, event_type):
        return [event for event in of_type(self.events, event_type) if event.facts["round"] == round]

    def opening(self, round):
        return next((event.facts for event in self.in_round(round, "round.opened")), {})

    def closing(self, round):
        return next((event.facts for event in self.in_round(round, "round.closed")), {})

    def votes(self, round):
        counted = [review.facts for review in self.in_round(round, "review.submitted") if review.facts["counted"]]
        return list({vote["reviewer_agent_id"]: vote for vote in counted}.values())

    def artifact(self, round):
        counted = [review.facts for review in self.in_round(round, "review.submitted") if review.facts["counted"]]
        return next((facts["artifact"] for facts in (self.opening(round), *counted) if "artifact" in facts), None)

    def artifact_of(self, event):
        return event.facts.get("artifact") or self.artifact(event.facts["round"])

    @cached_property
    def objections(self):
        said = [event for event in self.events if event.type in ("review.submitted", "check.recorded")]
        return [event for event in said if is_objection(event.facts)]

    def holds_veto(self, review):
        return self.policy["vetoes"] is None or review["reviewer_agent_id"] in self.policy["vetoes"]

    def is_a_fail_vote(self, review):
        return review["verdict"] == "fail" or (is_objection(review) and not self.holds_veto(review))

    @cached_property
    def holders(self):
        """Everyone who has been the agent of each task."""
        holders = {}
        for opened in (self.events[0], *of_type(self.events, "round.opened")):
            for task, agent in opened.facts.get("tasks", {}).items():
                holders.setdefault(task, set()).update([person(agent)] if agent else [])
        return holders

    @cached_property
    def named_authors(self):
        return {person(name) for one in of_type(self.events, "round.opened") for name in one.facts.get("authors", ())}

    @property
    def authors(self):
        return self.named_authors.union(*self.holders.values())

    def is_self_reviewed(self, round):
        passers = {person(vote["reviewer_agent_id"]) for vote in self.votes(round) if not self.is_a_fail_vote(vote)}
        return any(passers <= holders for holders in self.holders.values())

    def may_accept(self, name):
        approvers = self.policy["approvers"]
        is_approver = approvers is None or person(name) in map(person, approvers)
        return is_approver and (self.policy["self_approval"] or person(name) not in self.authors)

    def accepted_by(self, round):
        """The acceptances by people that have not lapsed."""
        standing = []
        for decision in self.in_round(round, "human.decided"):
            standing = [*standing, decision] if decision.facts["decision"] == "accept" else []
        return standing

    def was_rejected_before(self, round):
        sent_back = [one for one in of_type(self.events, "human.decided") if one.facts["decision"] == "rework"]
        earlier = [event for event in (*self.objections, *sent_back) if event.facts["round"] < round]
        return any(same(self.artifact(round), self.artifact_of(event)) for event in earlier)

    def rejected_by_checks_alone(self, round):
        reviews = [one.facts for one in self.in_round(round, "review.submitted")]
        duplicates = [review for review in reviews if review.get("uncounted_reason") == "duplicate"]
        failed = any(one.facts["counted"] and not one.facts["passed"] for one in self.in_round(round, "check.recorded"))
        return failed and not any(map(is_objection, self.votes(round) + duplicates))

    def is_free_rework(self, round):
        return self.policy["revisions"] and self.rejected_by_checks_alone(round)

    def may_be_held_again(self):
        if self.status != "human_review":
            return False
        if self.reason in ("no_quorum", "panel_incomplete", "checks_missing"):
            return all(objection.facts["round"] != self.round for objection in self.objections)
        return self.reason == "no_rework_target" and self.is_free_rework(self.round)


def assert_rules_3_were_kept(run):
    checks = {
        "round.opened": assert_the_round_could_open,
        "review.submitted": assert_no_other_sender_took_back_an_objection,
        "round.closed": assert_the_outcome_follows,
        "human.decided": assert_the_person_could_decide,
    }
    for event in run.events:
        if event.type in checks:
            checks[event.type](run.before(event), event.facts)


def assert_the_round_could_open(run, opened):
    if opened["round"] == 1:
        return
    same_artifact = opened.get("artifact") == run.artifact(run.round)
    if "retries" in opened:
        assert run.may_be_held_again()
        assert same_artifact
        assert set(run.opening(run.round).get("panel", ())) <= set(opened.get("panel", ()))
    elif "repeats" in opened:
        assert run.events[-1].facts["decision"] == "review_again"
    elif run.status != "rework":
        assert run.policy["revisions"]
        assert not same_artifact
        assert run.status != "failed"
        assert run.reason not in ("budget_exhausted", "no_improvement", "deadline")


def assert_no_other_sender_took_back_an_objection(run, review):
    for objection in run.objections:
        if objection.seq == review.get("replaces"):
            assert review.get("sender") in (None, objection.facts.get("sender"), review["reviewer_agent_id"])


def assert_the_person_could_decide(run, decided):
    if decided["decision"] != "accept":
        assert "status" in decided or decided["decision"] == "review_again"
        return
    earlier = {person(one.facts["by"]) for one in run.accepted_by(decided["round"])}
    assert run.status == "human_review"
    assert run.may_accept(decided["by"])
    assert person(decided["by"]) not in earlier
    assert (decided.get("status") == "accepted") == (len(earlier) + 1 == run.policy["approvals"])


def assert_the_outcome_follows(run, closed):
    round, outcome = closed["round"], closed.get("reason", closed["status"])
    if outcome in ("rejected_before", "self_reviewed", "approval_required", "accepted"):
        assert set(run.policy["vetoes"] or ()) <= {vote["reviewer_agent_id"] for vote in run.votes(round)}
        if run.was_rejected_before(round):
            assert outcome == "rejected_before"
        elif run.is_self_reviewed(round) and not run.policy["self_approval"]:
            assert outcome == "self_reviewed"
        else:
            assert outcome == ("approval_required" if run.policy["require_human"] else "accepted")
    elif outcome in ("rework", "budget_exhausted", "no_improvement"):
        assert outcome == outcome_of_a_rejection(run, closed)
        assert closed["status"] == ("rework" if outcome == "rework" else run.policy["on_exhausted"])


def outcome_of_a_rejection(run, closed):
    round = closed["round"]
    if run.is_free_rework(round):
        return "rework"

    restart = max(run.acceptances, default=0)
    spending = [
        event
        for event in run.events
        if event.type in ("round.closed", "human.decided")
        and event.facts["round"] > restart
        and not (event.type == "round.closed" and run.before(event).is_free_rework(event.facts["round"]))
    ]
    if sum(event.facts.get("status") == "rework" for event in spending) >= run.policy["max_review_cycles"]:
        return "budget_exhausted"

    repeated = {run.opening(one).get(key) for one in range(1, round + 1) for key in ("repeats", "retries")}
    earlier = [one for one in range(restart + 1, round) if one not in repeated]
    if run.artifact(round) and run.artifact(round) in map(run.artifact, earlier):
        return "no_improvement"

    rejections = [event.facts for event in spending if event.facts["round"] in earlier]
    blockers = [facts["blockers"] for facts in (*rejections, closed) if facts.get("blockers")]
    since_the_low = len(blockers) - 1 - blockers.index(min(blockers)) if closed["blockers"] else 0
    return "no_improvement" if since_the_low >= run.policy["patience"] else "rework"

"""Given past commands, when one more comes, then this follows. The rules need no database."""

from ledger import Check, Policy
from ledger.protocol import commands
from ledger.protocol.rules.admission import admit
from ledger.protocol.rules.evolve import evolve
from ledger.protocol.rules.state import RunState
from ledger.protocol.step import step_of

TASKS = {"api": "coder-1", "docs": "writer-1"}


class Run:
    def __init__(self, tasks=TASKS, rules=3, **policy):
        self.state, self.now = RunState("run"), 0
        opening = commands.open_run(tasks=tasks, policy=Policy(**policy))
        opening.facts["rules_version"] = rules
        self.when(opening)

    def when(self, command):
        self.events, original = admit(self.state, command)
        for event in self.events:
            evolve(self.state, event, self.now)
        return step_of(self.state, own=original or next((e for e in self.events if e.type == command.type), None))

    @property
    def number(self):
        return self.state.round + (self.state.status == "rework")

    def open(self, **terms):
        return self.when(commands.open_round(self.number, **terms))

    def give(self, answer, round=None, sender=None, **options):
        record = commands.record_check if isinstance(answer, Check) else commands.submit_review
        return self.when(commands.sent_by(sender, record(answer, round or self.number, **options)))

    def round(self, *answers, **terms):
        """A whole round: open it, give the answers, close it."""
        number = self.number
        self.open(**terms)
        for answer in answers:
            self.give(answer, number)
        return self.when(commands.close_round(number))

    def push(self, artifact, *answers, **terms):
        """The next round, with no rework before it. It is closed if it gets answers."""
        step = self.when(commands.open_round(self.state.round + 1, artifact, **terms))
        for answer in answers:
            self.give(answer, step.round)
        return self.when(commands.close_round(step.round)) if answers else step

    def ship(self, artifact, occurred_at=None):
        self.when(commands.at(occurred_at, commands.record_release(artifact=artifact)))
        return self.events[0].facts

    def rule(self, decision, by="lead", **fields):
        return self.when(
            commands.record_human_decision(self.state.round, decision=decision, by=by, reason="Read it.", **fields)
        )


def outcome(step):
    return step.status, step.reason


def targets(step):
    return [rework.target_task_id for rework in step.reworks]

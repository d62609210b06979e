"""One run of an import: its opening, then its rounds as the format orders them, then what was learnt in hindsight."""

from collections.abc import Sequence

from ledger.errors import Conflict, InvalidInput
from ledger.importing.places import Placed, file_and_line
from ledger.importing.plan import Plan
from ledger.importing.readers.reader import Reader
from ledger.protocol import commands
from ledger.protocol.events.facts import AnnotationFacts, present
from ledger.protocol.events.kinds import Annotate, Command, OpenRun
from ledger.protocol.models.policy import Policy
from ledger.protocol.models.terms import RunTerms
from ledger.protocol.rules.redelivery import is_recorded
from ledger.protocol.rules.state import RunState


class Planner:
    def __init__(self, readers: Sequence[Reader], policy: Policy | None) -> None:
        self._readers, reader = readers, readers[0]
        self._given = {name: getattr(policy, name) for name in sorted(policy.model_fields_set)} if policy else {}
        self.policy = reader.policy.model_copy(update=self._given)
        self._opening = commands.open_run(policy=self.policy, labels=reader.options.labels)

    def plan(self, state: RunState, rows: list[Placed]) -> Plan:
        plan = Plan(state, rows[0][0])
        history = [row for row in rows if row[1].type != "run.annotated"]
        try:
            if history:
                self._open(plan, history)
                self._readers[file_and_line(history[0][0])[0]].arrange(plan, history)
            truths: dict[int, str | None] = {}
            for plan.place, command in rows if len(history) < len(rows) else ():
                if command.type == "run.annotated":
                    _annotate(plan, command, truths)
        except InvalidInput as error:
            file_number, line = file_and_line(plan.place)
            raise self._readers[file_number].source.fault(line, error) from None
        return plan

    def _open(self, plan: Plan, rows: list[Placed]) -> None:
        if not plan.state.seq:
            terms = [command for _, command in rows if command.type == "run.opened"]
            times = [command.facts["occurred_at"] for _, command in rows if "occurred_at" in command.facts]
            return plan.take(self._opening_on(terms, min(times, default=None)) if terms or times else self._opening)
        for name, value in self._given.items():
            if value != (recorded := getattr(plan.state.policy, name)):
                raise Conflict(
                    f"Run {plan.state.run_id!r} was recorded with {name}={recorded!r}. Import it so, "
                    "or use `review-ledger what-if` to see it under another policy."
                )

    def _opening_on(self, given: list[OpenRun], occurred_at: str | None) -> OpenRun:
        """The first word on each term stands."""
        facts, prose, labels = self._opening.facts.copy(), self._opening.prose, dict[str, str]()
        for terms in reversed(given):
            facts.update(terms.facts)
            labels |= terms.facts.get("labels", {})
            prose = terms.prose or prose
        facts["labels"] = labels | self._opening.facts.get("labels", {})
        if len(given) > 1:
            RunTerms(labels=facts["labels"])  # Together they may pass the limit.
        return commands.timed(occurred_at, Command("run.opened", present(facts), prose))


def _annotate(plan: Plan, command: Annotate, truths: dict[int, str | None]) -> None:
    facts: AnnotationFacts = {"round": plan.state.round, **command.facts}
    if truths.setdefault(facts["round"], facts.get("verdict")) != facts.get("verdict"):
        raise Conflict(f"verdict contradicts an earlier row for run {plan.state.run_id!r}. Keep one.")
    # Any earlier copy counts, so that importing again does not undo a person's later annotation.
    # A row that names no round may have been recorded when an earlier one was the latest.
    rounds = [facts["round"]] if "round" in command.facts else range(1, plan.state.round + 1)
    copies = (Command(command.type, facts | {"round": round}, command.prose) for round in rounds)
    if not any(is_recorded(plan.state, copy, plan.state.seq) for copy in copies):
        return plan.take(command)
    notes = (event.facts for event in reversed(plan.state.history) if event.type == "run.annotated")
    standing = next((note["verdict"] for note in notes if note["round"] == facts["round"] and "verdict" in note), None)
    plan.outdated_truths += facts.get("verdict", standing) != standing

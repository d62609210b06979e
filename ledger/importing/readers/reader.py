"""What a reader is. It only turns its format into commands: checking, deciding and writing are shared."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

from ledger.importing.by_round import by_round
from ledger.importing.options import Options
from ledger.importing.places import Placed
from ledger.importing.plan import Plan
from ledger.importing.source import Source
from ledger.protocol.events.kinds import AnyCommand
from ledger.protocol.models.policy import DEFAULT_POLICY, Policy

Read = tuple[str, list[AnyCommand]]  # a run, and commands for it


class Reader(ABC):
    signature: ClassVar[str]  # a pattern that the start of its files has, and no earlier reader's
    policy: ClassVar[Policy] = DEFAULT_POLICY  # The fields that the caller sets replace these.

    def __init__(self, source: Source, options: Options) -> None:
        self.source, self.options = source, options
        self.ignored: dict[str, object] = {}  # the columns that `commands` had no use for

    @abstractmethod
    def items(self) -> Iterator[tuple[int, Any]]:
        """The file in pieces that can be pickled, each with its line."""

    @abstractmethod
    def commands(self, item: Any) -> Read | None:
        """This may run in another process, on a copy of the reader. `terms` gives a run its title, tasks and labels."""

    def arrange(self, plan: Plan, rows: list[Placed]) -> None:
        by_round(plan, rows, self.options.keep_open)

"""Every error that the library raises. Messages never quote free text or a password: logs cannot be redacted."""

from collections.abc import Mapping, Sequence


class LedgerError(Exception):
    """The base of all of our errors."""


class InvalidInput(LedgerError, ValueError):
    """A value, file or command that cannot be used. Nothing was written."""


class UnreadableAnswer(InvalidInput):
    """A reviewer's answer has no clear meaning. Pass it to `record_review_error`, which stores `answer` too."""

    answer = ""
    usage: Mapping[str, float] = {}  # the tokens, cost and seconds of the call, as far as they are known


class WrongRound(InvalidInput):
    """The round was left out where it is ambiguous, or names one that cannot take the command."""


class UnknownRun(InvalidInput):
    """The ledger holds no such run."""

    @classmethod
    def named(cls, run_id: str) -> "UnknownRun":
        return cls(f"The ledger has no run {run_id!r}. Check the id and the database; ledger.runs lists every run.")


class Conflict(InvalidInput):
    """The command contradicts what the run has recorded."""


class RunMoved(Conflict):
    """The run has gone past the event that the caller last saw, as given by `as_of_seq`."""


class NotCleared(LedgerError):
    """The artifact may not ship, so no release was recorded. Each of `reasons` says why, and the way out."""

    def __init__(self, reasons: Sequence[str]) -> None:
        super().__init__(reasons)
        self.reasons = tuple(reasons)

    def __str__(self) -> str:
        return " ".join(("It is not cleared, and nothing was written.", *self.reasons))


class CallbackTimeout(LedgerError, TimeoutError):
    """The generator or a check outlasted the loop's time limit. The run is as it was, so call the loop again."""


class UnreadableRecord(LedgerError):
    """Recorded events are damaged, or were written by a later release."""


class DatabaseError(LedgerError):
    """There is no usable database."""


class SchemaError(DatabaseError):
    """The ledger's schema is missing, someone else's, or of another release."""


class NotPermitted(DatabaseError):
    """The database role lacks a privilege."""


class Unauthorized(NotPermitted):
    """There is no valid token."""


class Forbidden(NotPermitted):
    """The token may not do this."""

    @classmethod
    def outside(cls, what: str, gate: str | None, allowed: Sequence[str | None]) -> "Forbidden":
        its = "has no gate" if gate is None else f"is under gate {gate!r}"
        ours = "runs with no gate" if None in allowed else f"the runs of {' and '.join(map(repr, allowed))}"
        way_out = (
            "Name that gate when you open a run or ask"
            if gate is None
            else f"Use a token that was made with --gate {gate}"
        )
        return cls(f"{what} {its}, and this token is for {ours}. Nothing was written. {way_out}.")


class EventsLost(DatabaseError):
    """Events that this client saw committed are gone, as after a failover or a restore."""


class Unavailable(DatabaseError):
    """An outage outlasted the time limit, or the server cannot write."""

    def __init__(self, cause: str, may_have_written: bool = False, safe_to_repeat: bool = True) -> None:
        super().__init__(cause, may_have_written, safe_to_repeat)
        self.cause = cause
        self.may_have_written = may_have_written
        self.safe_to_repeat = safe_to_repeat

    def __str__(self) -> str:
        written = "The command may have been recorded. " if self.may_have_written else ""
        repeat = "It is safe to repeat the call." if self.safe_to_repeat else "Read the run before you repeat the call."
        return f"The ledger is unavailable: {self.cause}\n{written}{repeat}"

"""The sizes past which input is refused. docs/reference.md lists them."""

ID_LENGTH = 200
GATE_LENGTH = 100
EXCEPTION_ID_LENGTH = 250  # It may hold a run's id.
TEXT_LENGTH = 100_000
LIST_LENGTH = 1_000
REASON_LENGTH = 2_000  # of the text that an attribution copies from its causes
WEIGHT = 1e12
USAGE = 10**12  # of tokens, cost or seconds
INPUT_BYTES = 1_000_000
CONTENT_LENGTH = 1_000_000  # of a round's draft
ROUND_BYTES = 2_000_000  # of its opening, since JSON spells a quote or a line break with two
EVENTS_PER_RUN = 50_000
BYTES_PER_RUN = 50_000_000

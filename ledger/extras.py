"""The libraries that the core does without."""

from collections.abc import Iterator
from contextlib import contextmanager

from ledger.errors import InvalidInput


@contextmanager
def extra(name: str, purpose: str) -> Iterator[None]:
    """Around the import of what an extra installs."""
    try:
        yield
    except ImportError:
        raise InvalidInput(
            f"{purpose} needs the extra review-ledger[{name}]. "
            f'In a clone of review-ledger, run: pip install ".[{name}]"'
        ) from None

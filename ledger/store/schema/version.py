"""The version of the schema that this release works with."""

from ledger.errors import SchemaError

SCHEMA_VERSION = "0003"
# The oldest library, by its SCHEMA_VERSION, that can work on this schema.
# Only a migration that is not additive raises it.
OLDEST_CLIENT = "0003"


def wrong_schema(found: str | None) -> SchemaError:
    if found is None:
        return SchemaError("This database has no ledger schema. Create it with `review-ledger migrate`.")
    way_out = "Run `review-ledger migrate`." if found < SCHEMA_VERSION else "Upgrade review-ledger."
    return SchemaError(
        f"The database has schema version {found}, and this library is for {SCHEMA_VERSION}. "
        f"Nothing was written. {way_out}"
    )

"""PostgreSQL: appending, reading, rebuilding and migrating."""

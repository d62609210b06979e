"""Creating and upgrading the schema, and keeping the projections what the events give."""

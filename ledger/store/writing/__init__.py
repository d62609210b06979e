"""Taking a command to its run: reading the run, deciding, and appending."""

"""Reading the record: replay, what-if, verify, export, explanations and reports."""

"""The library's methods, written once. `Ledger` calls them, `AsyncLedger` awaits them, and the server serves them."""

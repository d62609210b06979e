"""The ledger as a service, with no web framework: its methods as data, and who may call them."""

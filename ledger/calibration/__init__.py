"""Learning a policy from the ledger's annotated history. Deciding and replaying need none of this."""

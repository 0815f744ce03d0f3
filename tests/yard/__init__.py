"""A stateful property test: a plain model of a yard, against the ledger."""

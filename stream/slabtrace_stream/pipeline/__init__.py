"""Scores validated messages with the live model, and hands them to the ledger."""

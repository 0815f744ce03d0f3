"""The ledger: facts go in, and records, events and labelled examples follow from them."""

from slabtrace_stream.ledger.ledger import Ledger

__all__ = ["Ledger"]

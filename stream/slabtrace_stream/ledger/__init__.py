"""The ledger: facts go in, and records, events and labelled examples follow from them."""

from slabtrace_stream.ledger.ledger import Ledger
from slabtrace_stream.ledger.migration import migrate

__all__ = ["Ledger", "migrate"]

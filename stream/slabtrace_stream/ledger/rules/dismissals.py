"""Whether a person has closed an alert."""

from datetime import datetime

from slabtrace.messages import Dismiss
from slabtrace.storage.dossiers import Dismissals
from slabtrace.storage.facts import Fact


def dismissals_in(facts: list[Fact]) -> Dismissals:
    return {f.message.alert or "": f.time for f in facts if isinstance(f.message, Dismiss)}


def is_dismissed(dismissals: Dismissals, kind: str, arose: datetime) -> bool:
    return any(name in dismissals and dismissals[name] >= arose for name in (kind, ""))

"""Pairs each open alert with the answers that a person can give to it."""

from typing import NamedTuple

from slabtrace.client import Client
from slabtrace.records import Alert, Container, Record
from slabtrace.storage.facts import Fact
from slabtrace_app.web.views import history
from slabtrace_app.web.views.history import Draft

# A decision on the variety ends these.
DECIDED_ALERTS = ("mismatch", "unknown_stone", "doubtful_packed")


class AlertAnswer(NamedTuple):
    label: str
    messages: list[Draft]
    done: str
    question: str | None = None


def answers(client: Client, subject: Record | Container, alert: Alert) -> list[AlertAnswer]:
    field = "slab" if isinstance(subject, Record) else "container"
    about = {field: subject.id}
    dismissal = [{"kind": "dismiss", "alert": alert.kind, **about}]
    match alert.kind:
        case kind if kind in DECIDED_ALERTS:
            return []
        case "possible_offcut":
            return [
                AlertAnswer(label, [{"kind": "offcut", "is_offcut": is_offcut, **about}], "Saved")
                for label, is_offcut in (
                    ("It is an offcut", True),
                    ("It is only a close-up", False),
                )
            ]
        case "unknown_variety" if isinstance(subject, Record):
            label = {"kind": "label", **about}
            as_new = label | {"variety": subject.variety, "new_variety": True}
            found = [AlertAnswer(f"Add {subject.variety} as a new variety", [as_new], "Added")]
            if alert.likely:
                meant = [label | {"variety": alert.likely}]
                found.insert(0, AlertAnswer(f"Label it {alert.likely}", meant, "Labelled"))
            return found
        case "unknown_id":
            is_real = AlertAnswer("The ID is right", dismissal, "The alert is closed")
            return [*_redirection(client, subject.id, field, alert.likely), is_real]
    question = f"Close this alert?\n{alert.text}\nThe history will say that you closed it."
    return [AlertAnswer("Close the alert", dismissal, "The alert is closed", question)]


def _redirection(client: Client, id_: str, field: str, meant: str | None) -> list[AlertAnswer]:
    if meant is None:
        return []
    if field == "slab":
        facts = history.with_siblings(client, id_, client.dossiers_of([id_])[0].history())
        # What happened to its crate afterwards names no slab, and stays as it is.
        facts = [fact for fact in facts if id_ in _slabs_named(fact)]
    else:
        facts = client.container_dossier(id_).facts
    if not (drafts := history.redirected(facts, id_, meant, field)):
        return []
    done = [entry.text for entry in history.entries(facts) if not entry.retracted]
    question = "\n".join([f"Record this for {meant}, and not for {id_}?", *reversed(done)])
    return [AlertAnswer(f"It was {meant}", drafts, f"Recorded for {meant}", question)]


def _slabs_named(fact: Fact) -> list[str | None]:
    return [getattr(fact.message, "slab", None), *getattr(fact.message, "slabs", ())]

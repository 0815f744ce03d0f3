"""Rules for whether an ID names a real stone or container, or is a slip for one that does."""

from collections.abc import Iterable
from datetime import datetime

from slabtrace.messages import Cut, Decide, Describe, Dismiss, Label, Measurement
from slabtrace.names import are_similar
from slabtrace.records import Alert
from slabtrace.storage.dossiers import ContainerState, Dossier, Identity

# A person or the saw gave this ID to a stone.
DECLARED = 0
# It was measured, described, cut or filled. It is real unless a similar ID was known before,
# or a container had this one.
OBSERVED = 1
# It was read from a file's name. It is real unless a similar ID is known at all.
FROM_FILE = 2
# It was only moved, packed, shipped or the like.
MENTIONED = 3


def identity_of_slab(dossier: Dossier) -> Identity | None:
    """None where every fact about it was taken back."""
    rank, since, dismissed = MENTIONED, None, False
    for fact in dossier.facts:
        if fact.retractions and fact.retracted:
            continue
        message = fact.message
        if isinstance(message, Measurement):
            own = FROM_FILE if message.from_file_name else OBSERVED
        elif isinstance(message, (Label, Decide)):
            own = DECLARED
        elif isinstance(message, Cut):
            own = OBSERVED if message.slab == dossier.id else DECLARED
        elif isinstance(message, Describe) and not message.is_bare:
            own = OBSERVED
        else:
            own = MENTIONED
            dismissed |= isinstance(message, Dismiss) and message.alert in (None, "unknown_id")
        if since is None or own < rank == MENTIONED:
            since = fact.time
        if (rank := min(rank, own)) == DECLARED:
            break
    if rank == MENTIONED:
        shared = (f.time for facts in dossier.carried.values() for f in facts if not f.retracted)
        since = since or min(shared, default=None)
    elif dismissed:
        rank = DECLARED
    return Identity(rank, since, dossier.id) if since else None


def identity_of_container(id: str, now: ContainerState) -> Identity | None:
    if now.first_packed is None:
        return Identity(MENTIONED, now.first_seen, id, True) if now.first_seen else None
    dismissed = "" in now.dismissals or "unknown_id" in now.dismissals
    return Identity(DECLARED if dismissed else OBSERVED, now.first_packed, id, True)


def likely_meant(own: Identity, others: Iterable[Identity]) -> Identity | None:
    """The known ID that this one is probably a slip for."""
    if own.rank == DECLARED:
        return None
    known = [o for o in others if o != own and o.rank < MENTIONED and are_alike(own.id, o.id)]
    if own.rank == MENTIONED:
        return min(known, key=lambda other: (other.id != own.id, _seniority(other)), default=None)
    for other in known:
        if other.is_container and other.id == own.id and other.since < own.since:
            return other
    known = [
        other
        for other in known
        if other.is_container == own.is_container
        and (_seniority(other) < _seniority(own) or other.rank < own.rank == FROM_FILE)
    ]
    return min(known, key=_seniority, default=None)


def are_alike(one: str, other: str) -> bool:
    return one == other or are_similar(one, other)


def is_unknown(identity: Identity | None, likely: Identity | None) -> bool:
    return identity is not None and (identity.rank == MENTIONED or likely is not None)


def unknown_id_alert(identity: Identity, likely: Identity | None) -> Alert:
    if likely is None:
        was = "packed" if identity.is_container else "labelled, measured or cut"
        return Alert("unknown_id", f"{identity.id} is not a known ID: it was never {was}")
    if likely.id == identity.id:
        kinds = ("slab", "container") if identity.is_container else ("container", "slab")
        text = f"{identity.id} is a {kinds[0]}, not a {kinds[1]}"
    else:
        what = "the container " * likely.is_container
        text = f"{identity.id} is not a known ID. Did you mean {what}{likely.id}?"
    return Alert("unknown_id", text, likely=likely.id)


def _seniority(identity: Identity) -> tuple[datetime, int, str, bool]:
    return identity.since, identity.rank, identity.id, identity.is_container

"""Sends files once, from a process that then ends. Any number of these may run side by side.

Each has an outbox of its own, named after what it sends. One that is left behind is delivered by
the next run. What was sent before goes with its first ID and time, so the server records it once.
"""

import sqlite3
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec
from filelock import FileLock

from slabtrace.config.settings import Broker
from slabtrace.errors import SlabtraceError, Unavailable
from slabtrace.messages import Frame, Label, Message, stamp
from slabtrace_edge.agent import Agent
from slabtrace_edge.delivery.outbox import OutboxInUse
from slabtrace_edge.measurements import Surface, content_of
from slabtrace_models.readers import NamedSpectrum, has_spectra_suffix


class Item(NamedTuple):
    """The messages from one input. A photo stays on disk until its turn."""

    name: str
    messages: Sequence[Message]
    photo: Path | None = None


class SenderSettings(NamedTuple):
    """The station to speak as, and the folder for its outboxes."""

    name: str
    broker: Broker
    stage: str | None
    folder: Path


class Outcome(NamedTuple):
    """`refused` says by ID which input was rejected and why. `earlier` counts leftovers sent.

    `repeats` has the IDs of the messages that an earlier run had sent.
    """

    refused: dict[str | None, str]
    earlier: int
    repeats: set[str]


def read_item(
    path: Path, slab: str, surface: Surface, read: Callable[[Path], list[NamedSpectrum]]
) -> Item:
    """A checked photo, or the spectra that `read` finds in the file."""
    if not has_spectra_suffix(path):
        # Only a photo pays for loading numpy.
        from slabtrace_edge.devices.photos import checked_photo, is_image_file

        if is_image_file(path):
            checked_photo(path)
            return Item(str(path), [surface.frame(slab)], path)
    return Item(str(path), [surface.spectrum(slab, each) for each in read(path)])


def label_item(slab: str, variety: str) -> Item:
    return Item("the label", [Label(**stamp(), slab=slab, variety=variety)])


def deliver(
    sender: SenderSettings, items: Sequence[Item], timeout_s: float, *, again: bool = False
) -> Outcome:
    """Returns once the server has answered for everything. `again` records repeats anew."""
    sender.folder.mkdir(parents=True, exist_ok=True)
    digests = _content_digests(items)
    messages = [message for item in items for message in item.messages]
    with _folder_lock(sender.folder):
        repeats = _reuse_stamps(sender.folder / "sent.sqlite", messages, digests, again)
        try:
            name = _digest([message.id for message in messages])
            own = _agent(sender, sender.folder / f"{name}.outbox")
        except OutboxInUse:
            own = _agent(sender, sender.folder / f"{uuid.uuid4().hex}.outbox")
    with _running(own):
        _store(own, items)
        try:
            refusals = own.drain(timeout_s)
        except Unavailable as error:
            raise Unavailable(
                f"{error}. Nothing is lost: it waits in {sender.folder}, and goes with the next "
                "`slabtrace send`. Repeating this command sends nothing twice"
            ) from None
    names: dict[str | None, str] = {each.id: item.name for item in items for each in item.messages}
    refused = {r.id: f"{names.get(r.id, 'what an earlier try left')}: {r.reason}" for r in refusals}
    return Outcome(refused, _deliver_leftovers(sender, timeout_s), repeats)


def _store(agent: Agent, items: Sequence[Item]) -> None:
    small = [message for item in items if not item.photo for message in item.messages]
    agent.send_many(small, source="small")
    for number, (_, messages, photo) in enumerate(items):
        if photo:
            frames = [(each, photo.read_bytes()) for each in messages if isinstance(each, Frame)]
            agent.send_many(frames, source=str(number))


def _deliver_leftovers(sender: SenderSettings, timeout_s: float) -> int:
    delivered = 0
    for path in sorted(sender.folder.glob("*.outbox")):
        try:
            with _folder_lock(sender.folder):
                agent = _agent(sender, path)
            waiting = agent.outbox.count
            with _running(agent):
                agent.drain(timeout_s)
        except OutboxInUse:
            continue
        except Unavailable:
            break  # this run's own files are in, so it has not failed
        delivered += waiting
    return delivered


def _agent(sender: SenderSettings, path: Path) -> Agent:
    return Agent(sender.name, sender.broker, path, sender.stage, announce=False)


@contextmanager
def _running(agent: Agent) -> Iterator[None]:
    """Runs the agent, and deletes its outbox once the work is done."""
    agent.start()
    done = False
    try:
        yield
        done = True
    finally:
        with _folder_lock(agent.outbox.path.parent):
            agent.close()
            if done:
                agent.outbox.path.unlink()


def _folder_lock(folder: Path) -> FileLock:
    """No run may open an outbox while another deletes it."""
    return FileLock(folder / "lock")


def _content_digests(items: Sequence[Item]) -> list[str]:
    """One for each message. Equal rows of one file are so many readings, and get one each."""
    digests = []
    for item in items:
        photo = sha256(item.photo.read_bytes()).hexdigest() if item.photo else None
        equals: Counter[str] = Counter()
        for message in item.messages:
            equals[content := _digest([content_of(message), photo])] += 1
            digests.append(f"{content}/{equals[content]}")
    return digests


def _reuse_stamps(
    path: Path, messages: Sequence[Message], digests: Sequence[str], again: bool
) -> set[str]:
    """Gives each message that was sent before its earlier ID and time, and returns those IDs.

    A label is a repeat only if it is the slab's latest, and came with the same files.
    """
    repeats, whole = set(), _digest(sorted(digests))
    try:
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("CREATE TABLE IF NOT EXISTS sent (key TEXT PRIMARY KEY, digest, id, time)")
            for message, digest in zip(messages, digests, strict=True):
                key = (message.slab, whole) if isinstance(message, Label) else (digest, "")
                query = "SELECT id, time FROM sent WHERE key = ? AND digest = ?"
                if not again and (earlier := db.execute(query, key).fetchone()):
                    message.id, message.time = earlier[0], datetime.fromisoformat(earlier[1])
                    repeats.add(message.id)
                else:
                    row = (*key, message.id, message.time.isoformat())
                    db.execute("REPLACE INTO sent VALUES (?, ?, ?, ?)", row)
    except sqlite3.Error as error:
        raise SlabtraceError(f"{path}, which lists what was sent: {error}") from None
    return repeats


def _digest(value: object) -> str:
    return sha256(msgspec.json.encode(value)).hexdigest()[:32]

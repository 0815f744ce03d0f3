"""Sends files once, from a process that then ends. Any number of these may run side by side.

Each has an outbox of its own, named after what it sends. One that is left behind is delivered by
the next run, and a second try at the same files carries on with it, so nothing counts twice.
"""

import fcntl
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec

from slabtrace.config.settings import Broker
from slabtrace.errors import Unavailable
from slabtrace.messages import Frame, Label, Message, stamp
from slabtrace_edge.agent import Agent
from slabtrace_edge.delivery.outbox import OutboxInUse
from slabtrace_edge.measurements import Surface, content_of
from slabtrace_models.readers import Scale, is_spectra_file, read_spectra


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
    """`refused` says by ID which input was rejected and why. `earlier` counts leftovers sent."""

    refused: dict[str | None, str]
    earlier: int


def read_item(path: Path, slab: str, surface: Surface, scale: Scale | None = None) -> Item:
    """A checked photo or spectra file."""
    if not is_spectra_file(path):
        # Only a photo pays for loading numpy.
        from slabtrace_edge.devices.photos import checked_photo, is_image_file

        if is_image_file(path):
            checked_photo(path)
            return Item(str(path), [surface.frame(slab)], path)
    return Item(str(path), [surface.spectrum(slab, each) for each in read_spectra(path, scale)])


def label_item(slab: str, variety: str) -> Item:
    return Item("the label", [Label(**stamp(), slab=slab, variety=variety)])


def deliver(sender: SenderSettings, items: Sequence[Item], timeout_s: float) -> Outcome:
    """Returns once the server has answered for everything."""
    sender.folder.mkdir(parents=True, exist_ok=True)
    with _turn(sender.folder):
        try:
            own = _agent(sender, sender.folder / f"{_digest(items)}.outbox")
        except OutboxInUse:
            own = _agent(sender, sender.folder / f"{uuid.uuid4().hex}.outbox")
    with _running(own):
        _keep(own, items)
        try:
            refusals = own.drain(timeout_s)
        except Unavailable as error:
            raise Unavailable(
                f"{error}. Nothing is lost: it waits in {sender.folder}, and goes with the next "
                "`slabtrace send`. Repeating this command sends nothing twice"
            ) from None
    names: dict[str | None, str] = {each.id: item.name for item in items for each in item.messages}
    refused = {r.id: f"{names.get(r.id, 'what an earlier try left')}: {r.reason}" for r in refusals}
    return Outcome(refused, _deliver_leftovers(sender, timeout_s))


def _keep(agent: Agent, items: Sequence[Item]) -> None:
    small = [message for item in items if not item.photo for message in item.messages]
    agent.send_many(small, source="small")
    for number, (_, messages, photo) in enumerate(items):
        if photo:
            kafka_records = [
                (each, photo.read_bytes()) for each in messages if isinstance(each, Frame)
            ]
            agent.send_many(kafka_records, source=str(number))


def _deliver_leftovers(sender: SenderSettings, timeout_s: float) -> int:
    delivered = 0
    for path in sorted(sender.folder.glob("*.outbox")):
        try:
            with _turn(sender.folder):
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
        with _turn(agent.outbox.path.parent):
            agent.close()
            if done:
                agent.outbox.path.unlink()


@contextmanager
def _turn(folder: Path) -> Iterator[None]:
    """No run may open an outbox while another deletes it."""
    with (folder / "lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _digest(items: Sequence[Item]) -> str:
    digest = sha256()
    for item in items:
        digest.update(msgspec.json.encode([content_of(message) for message in item.messages]))
        if item.photo:
            digest.update(item.photo.read_bytes())
    return digest.hexdigest()[:32]

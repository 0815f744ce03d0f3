"""Errors by cause. Each one's text is fit to show to an operator."""


class SlabtraceError(Exception):
    """Something failed that is not the caller's input. Commands exit with status 1."""


class BadInput(SlabtraceError, ValueError):
    """A message, file, setting or argument is wrong. Commands exit with status 2."""


class BadMessage(BadInput):
    """A station's message is refused. `id` is None where none could be read from it."""

    def __init__(self, reason: str, id: str | None = None) -> None:
        super().__init__(reason)
        self.id = id


class NotFound(SlabtraceError, LookupError):
    """The plant has no such slab, container, station, model or file."""


class Unavailable(SlabtraceError):
    """A server cannot be reached now. Trying again later may work."""


class NewerFormat(Unavailable):
    """A later release wrote the plant's records. Messages wait until this one is upgraded."""


class EventsExpired(SlabtraceError):
    """A reader resumed from an event that retention has already removed."""

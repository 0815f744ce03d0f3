"""The two lanes. Frames have one to themselves, so that they never hold up spectra or moves."""

from dataclasses import dataclass

from slabtrace.config.settings import Servers
from slabtrace.messages import KINDS, Frame
from slabtrace.mqtt import topics

IDLE_S = 0.25
ANY_KIND = topics.station_topic("+", "+")
# The topics of a station that carry no message for the ledger.
CONTROL_KINDS = ("ack", "status")


@dataclass(frozen=True)
class Lane:
    """`batch` is the most messages that are worked on at once."""

    name: str
    frames: bool
    batch: int

    def topic_filters(self, *, by_kind: bool) -> list[str]:
        """Unless it goes `by_kind`, the broker's access rules must keep frames from readings."""
        if not (by_kind or self.frames):
            return [ANY_KIND]
        return [topics.station_topic("+", kind) for kind in KINDS if self.takes(kind)]

    def takes(self, kind: str) -> bool:
        return (kind == Frame.kind) == self.frames and kind not in CONTROL_KINDS


LANES = {lane.name: lane for lane in (Lane("readings", False, 500), Lane("frames", True, 4))}


def lanes_share_a_login(servers: Servers) -> bool:
    """True on a plant's own broker, whose access rules therefore cannot tell the lanes apart."""
    return servers.brokers["readings"] == servers.brokers["frames"]

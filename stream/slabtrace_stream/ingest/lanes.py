"""Frames have a lane to themselves, so that they never hold up spectra or moves."""

from dataclasses import dataclass

from slabtrace.messages import Frame
from slabtrace.mqtt import topics

IDLE_S = 0.25


@dataclass(frozen=True)
class Lane:
    """`batch` is the most messages that are worked on at once."""

    name: str
    frames: bool
    batch: int

    @property
    def topic_filter(self) -> str:
        return topics.station_topic("+", Frame.kind if self.frames else "+")

    def takes(self, kind: str) -> bool:
        return (kind == Frame.kind) == self.frames


LANES = {lane.name: lane for lane in (Lane("readings", False, 500), Lane("frames", True, 4))}

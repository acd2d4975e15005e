"""A node, as the network sees it."""

from collections.abc import Sequence
from math import inf

from vecsim.world.network.channel import Channel
from vecsim.world.space.tracks import Track

Stays = Sequence[tuple[float, float]]


class Terminal:
    """`present` during its stays, `working` if also in no outage, and `online` if its radio works too."""

    __slots__ = (
        "antenna", "channel", "index", "is_station", "key", "kind", "name", "online", "power_w", "present",
        "range_m", "span", "stays", "track", "wired", "working",
    )  # fmt: skip
    index: int  # among all nodes
    key: int  # of the draws for its links
    antenna: int  # under the 3GPP models, the same for all whose antennas are alike
    kind: str
    is_station: bool  # whether vehicles reach it by radio
    wired: bool
    power_w: float
    range_m: float

    def __init__(self, name: str, track: Track, stays: Stays, channel: Channel) -> None:
        self.name, self.track, self.stays, self.channel = name, track, stays, channel
        self.span = (stays[0][0], stays[-1][1]) if stays else (inf, inf)
        self.present = self.working = self.online = False

    def reach_m(self, vehicle_power_w: float) -> float:
        """As a station, for a vehicle of that power."""
        return min(self.range_m, self.channel.reach_m(min(vehicle_power_w, self.power_w)))

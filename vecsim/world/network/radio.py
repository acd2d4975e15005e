"""The upload stage of a route. A download needs only its band."""

from math import inf

from vecsim.world.kernel.resource import Resource
from vecsim.world.network.bands import Band
from vecsim.world.network.transfer import Transfer


class Uplink(Resource[Transfer]):
    """It takes the vehicle's transmitter, and then the station's band as well."""

    def __init__(self, band: Band) -> None:
        super().__init__(band.calendar)
        self.band = band

    def start(self, work: Transfer, now: float) -> None:
        transmitter = work.transmitter
        if transmitter.sending is None:
            transmitter.sending, work.aired_s = work, now
            self.band.start(work, now)
        else:
            transmitter.enqueue(work, now)

    def finish(self, work: Transfer, now: float) -> None:
        transmitter = work.transmitter
        transmitter.sending = None
        if transmitter.length:
            transmitter.send_next(now)
        work.proceed(now)

    def cancel(self, work: Transfer, now: float) -> float:
        if work is not work.transmitter.sending:
            work.transmitter.dequeue(work)
            return 0.0
        bits, work.transmitter.sending = self.band.cancel(work, now), None
        if work.transmitter.length:
            work.transmitter.send_next(now)
        return bits

    def estimate_s(self, work: Transfer, start_s: float, now: float) -> float:
        if self.band.contended and not self.band.admits():
            return inf
        wait_s = 0.0
        if (sending := work.transmitter.sending) is not None:
            uplink = sending.resource
            assert isinstance(uplink, Uplink)
            wait_s = uplink.band.time_left_s(sending, now) + work.transmitter.waiting_s
        work.air_s = self.band.estimate_s(work, start_s + wait_s, now)
        return wait_s + work.air_s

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
            transmitter.sending, transmitter.earlier_bits, work.aired_s = work, 0.0, now
            (transmitter.control or self.band).start(work, now)
        else:
            transmitter.enqueue(work, now)

    def finish(self, work: Transfer, now: float) -> None:
        transmitter = work.transmitter
        if transmitter.control is not None:
            transmitter.control.finish(work, now)
        transmitter.sending = None
        if transmitter.length:
            transmitter.send_next(now)
        work.proceed(now)

    def cancel(self, work: Transfer, now: float) -> float:
        transmitter = work.transmitter
        if work is not transmitter.sending:
            transmitter.dequeue(work)
            return 0.0
        bits = (transmitter.control or self.band).cancel(work, now) + transmitter.earlier_bits
        transmitter.sending = None
        if transmitter.length:
            transmitter.send_next(now)
        return bits

    def progress(self, work: Transfer, now: float) -> tuple[float, float]:
        transmitter = work.transmitter
        return (
            (transmitter.control or self.band).progress(work, now)
            if work is transmitter.sending
            else (0.0, 0.0)
        )

    def estimate_s(self, work: Transfer, start_s: float, now: float) -> float:
        if self.band.limit and self.band.is_full():
            return inf
        transmitter, wait_s = work.transmitter, 0.0
        if transmitter.control is not None:
            transmitter.apply_settings(work)
            wait_s = transmitter.control.estimate_s(work, start_s, now)
        elif (sending := transmitter.sending) is not None:
            wait_s = band_of(sending).time_left_s(sending, now) + transmitter.waiting_s
        work.air_s = self.band.estimate_s(work, start_s + wait_s, now)
        return wait_s + work.air_s


def band_of(upload: Transfer) -> Band:
    uplink = upload.resource
    assert isinstance(uplink, Uplink)
    return uplink.band

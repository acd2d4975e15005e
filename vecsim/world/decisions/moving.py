"""How long a step's data would take between two places, at the present rates."""

from math import inf

from vecsim.formulas.scalar import transfer_time
from vecsim.world.decisions.candidate import CandidateView
from vecsim.world.tasks.fetching import by_wire


def transfer_s(bits: float, source: CandidateView | None, target: CandidateView | None) -> float:
    """None is the vehicle."""
    if source is not None:
        source._require("rate", "transfer_s")
    if target is not None:
        target._require("rate", "transfer_s")
    if not bits:
        return 0.0
    if source is not None and target is not None:
        first, last = source._allocation.route, target._allocation.route
        if first.server is last.server:
            return 0.0
        if by_wire(first, last):
            wires_s = first.routes.topology.wires_s(first.server, last.server, bits, source._context.now)
            return first.one_way_s + wires_s + last.one_way_s
    return _radio_s(source, bits, False) + _radio_s(target, bits, True)


def _radio_s(view: CandidateView | None, bits: float, up: bool) -> float:
    """Between the vehicle and that server."""
    if view is None or view.local:
        return 0.0
    if not (rate_bps := view._rate_bps(up)):
        return inf
    return transfer_time(bits, rate_bps) + view._allocation.route.backhaul_s(up, bits, view._context.now)

"""The wait for a core, as a straight line in the broadcast queue."""

from mypy_extensions import mypyc_attr

_MEMORY = 0.98  # for each result
_SLOPE, _FIRMNESS = 0.7, 0.02  # a first slope, and how many results it is worth


@mypyc_attr(serializable=True)
class WaitFit:
    """Discounted ridge regression of `wait = slope · queue + base · service`, all in seconds.

    The slope is 1 at a single core and near 0 at a cloud. The base is the work that no broadcast showed.
    Each result is divided by `queue + service`, since longer times vary more.
    """

    def __init__(self) -> None:
        self._sums = [0.0] * 5
        self.slope, self.base = _SLOPE, 0.0

    def learn(self, queue_s: float, service_s: float, wait_s: float) -> None:
        total_s = queue_s + service_s
        q, s, w = queue_s / total_s, service_s / total_s, wait_s / total_s
        terms = q * q, q * s, s * s, q * w, s * w
        self._sums = [_MEMORY * old + new for old, new in zip(self._sums, terms, strict=True)]
        qq, qs, ss, qw, sw = self._sums
        qq += _FIRMNESS
        qw += _FIRMNESS * _SLOPE
        ss += 1.0 + _FIRMNESS
        determinant = qq * ss - qs * qs
        self.slope, self.base = (ss * qw - qs * sw) / determinant, (qq * sw - qs * qw) / determinant

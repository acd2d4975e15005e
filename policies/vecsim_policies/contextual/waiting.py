"""The wait for a core, as a straight line in the broadcast queue."""


class WaitFit:
    """Discounted ridge regression of `wait = slope · queue + base · service`, all in seconds.

    The slope is 1 at a single core and near 0 at a cloud. The base is the work that no broadcast showed.
    Each result is divided by `queue + service`, since longer times vary more.
    """

    __slots__ = ("_firmness", "_prior", "_sums", "base", "slope")

    def __init__(self, slope: float, firmness: float) -> None:
        self._prior, self._firmness = slope, firmness  # a first slope, and how many results it is worth
        self._sums = (0.0, 0.0, 0.0, 0.0, 0.0)
        self.slope, self.base = slope, 0.0

    def learn(self, queue_s: float, service_s: float, wait_s: float, keep: float) -> None:
        total_s = queue_s + service_s
        q, s, w = queue_s / total_s, service_s / total_s, wait_s / total_s
        qq, qs, ss, qw, sw = self._sums
        qq, qs, ss, qw, sw = self._sums = (
            keep * qq + q * q, keep * qs + q * s, keep * ss + s * s, keep * qw + q * w, keep * sw + s * w
        )  # fmt: skip
        qq += self._firmness
        qw += self._firmness * self._prior
        ss += 1.0 + self._firmness
        determinant = qq * ss - qs * qs
        self.slope, self.base = (ss * qw - qs * sw) / determinant, (qq * sw - qs * qw) / determinant

"""Random numbers in blocks: one call to numpy for each would cost more than the rest of a decision."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray


class Draws:
    """Not a generator, which could be neither copied nor pickled."""

    def __init__(
        self, rng: Generator, method: Callable[[Generator, int], NDArray[np.float64]], size: int
    ) -> None:
        self._rng, self._method, self._size = rng, method, size
        self._left: list[float] = []  # of the block, last first

    def next(self) -> float:
        if not self._left:
            self._left = self._method(self._rng, self._size)[::-1].tolist()
        return self._left.pop()


def uniforms(rng: Generator) -> Draws:
    return Draws(rng, Generator.random, 128)


def normals(rng: Generator) -> Draws:
    return Draws(rng, Generator.standard_normal, 64)

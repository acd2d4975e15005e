"""Random numbers in blocks: one call to numpy for each would cost more than the rest of a decision."""

from collections.abc import Iterator
from itertools import chain, repeat

from numpy.random import Generator


def uniforms(rng: Generator) -> Iterator[float]:
    return chain.from_iterable(rng.random(size).data for size in repeat(128))


def normals(rng: Generator) -> Iterator[float]:
    return chain.from_iterable(rng.standard_normal(size).data for size in repeat(64))

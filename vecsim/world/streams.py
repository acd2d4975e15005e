"""Random numbers. Each (run, entity, purpose) has its own, so no draw depends on any other."""

from collections.abc import Callable, Iterator
from hashlib import blake2b
from itertools import chain, repeat
from typing import Any

from numpy.random import PCG64, Generator, SeedSequence

from vecsim.scenario.distributions import Constant, Distribution

_MASK = 2**64 - 1
_FIRST_BLOCK, _LARGEST_BLOCK = 16, 512


class Streams:
    def __init__(self, seed: int, run: int) -> None:
        self._seed, self._run = seed, run

    def key(self, *path: str) -> int:
        """64 random bits that belong to this path in this run."""
        return int.from_bytes(blake2b(repr((self._seed, self._run, path)).encode(), digest_size=8).digest())

    def generator(self, *path: str) -> Generator:
        return Generator(PCG64(SeedSequence(self.key(*path))))

    def uniform(self, *path: str) -> float:
        return float(keyed_uniform(self.key(*path), 0))

    def uniforms(self, *path: str) -> Iterator[float]:
        return chain.from_iterable(self._blocks(path))

    def draws(self, distribution: Distribution, *path: str) -> Iterator[float]:
        if isinstance(distribution, Constant):
            return repeat(distribution.value)
        return map(distribution.quantile, self.uniforms(*path))

    def draw(self, distribution: Distribution, *path: str) -> float:
        return self.keyed(distribution, *path)(0)

    def keyed(self, distribution: Distribution, *path: str) -> Callable[[int], float]:
        """Draws on demand: the same number always gives the same value, whenever it is asked for."""
        if isinstance(distribution, Constant):
            value = distribution.value
            return lambda number: value
        key, quantile = self.key(*path), distribution.quantile
        return lambda number: quantile(keyed_uniform(key, number))

    def _blocks(self, path: tuple[str, ...]) -> Iterator[list[float]]:
        # Blocks start small because most vehicles of a city make few tasks.
        generator, size = self.generator(*path), _FIRST_BLOCK
        while True:
            yield generator.random(size).tolist()
            size = min(4 * size, _LARGEST_BLOCK)


def keyed_uniform(key: Any, number: Any) -> Any:
    """Element `number` of the SplitMix64 sequence seeded with `key`, as a uniform in (0, 1).

    It takes integers, or arrays of uint64.
    """
    z = (key + number * 0x9E3779B97F4A7C15) & _MASK
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    z = (z ^ z >> 27) * 0x94D049BB133111EB & _MASK
    return (((z ^ z >> 31) >> 12) + 0.5) * 2.0**-52

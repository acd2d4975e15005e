"""Random numbers. Each (run, entity, purpose) has its own, so no draw depends on any other."""

from __future__ import annotations

from collections.abc import Iterator
from hashlib import blake2b
from itertools import chain, repeat
from math import log1p
from typing import TYPE_CHECKING, Any, Final

import numpy as np
from numpy.random import PCG64, Generator, SeedSequence

from vecsim.scenario.distributions import Constant, Distribution, Exponential, Uniform

if TYPE_CHECKING:
    from mypy_extensions import i64

Block = Any  # an array of floats

_ZERO: Final = Constant(0.0)
_MASK: Final = 2**64 - 1
_LARGEST_BLOCK: Final = 256
_WORTH_A_BLOCK: Final = 32  # keyed draws that take as long one by one as a block of them does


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
        return self.draws(Uniform(0.0, 1.0), *path)

    def draw(self, distribution: Distribution, *path: str) -> float:
        if isinstance(distribution, Constant):
            return distribution.value
        return distribution.quantile(self.uniform(*path))

    def draws(self, distribution: Distribution, *path: str) -> Iterator[float]:
        if isinstance(distribution, Constant):
            return repeat(distribution.value)
        return chain.from_iterable(map(memoryview, self.blocks(distribution, *path)))

    def blocks(self, distribution: Distribution, *path: str) -> Iterator[Block]:
        """The same as `draws`, in arrays of `block_sizes`. A constant stands for a whole array."""
        if isinstance(distribution, Constant):
            return repeat(distribution.value)
        return self._random_blocks(distribution, path)

    def keyed(self, distribution: Distribution, *path: str) -> Keyed:
        return Keyed(distribution, 0 if isinstance(distribution, Constant) else self.key(*path))

    def _random_blocks(self, distribution: Distribution, path: tuple[str, ...]) -> Iterator[Block]:
        generator = self.generator(*path)
        for size in block_sizes():
            yield _quantiles(distribution, generator.random(size))


class MemberDraws:
    """The streams under one path, for one member of a group. No distribution stands for zero."""

    __slots__ = ("_path", "_streams", "member")

    def __init__(self, streams: Streams, member: int, path: tuple[str, ...]) -> None:
        self._streams, self.member, self._path = streams, member, path

    def within(self, name: str) -> MemberDraws:
        return MemberDraws(self._streams, self.member, (*self._path, name))

    def own(self, distribution: Distribution | None) -> Distribution:
        return (distribution or _ZERO).of_member(self.member)

    def key(self, *purpose: str) -> int:
        return self._streams.key(*self._path, *purpose)

    def once(self, distribution: Distribution | None, purpose: str, default: float) -> float:
        return (
            default
            if distribution is None
            else self._streams.draw(self.own(distribution), *self._path, purpose)
        )

    def series(self, distribution: Distribution | None, purpose: str) -> Iterator[float]:
        return self._streams.draws(self.own(distribution), *self._path, purpose)

    def blocks(self, distribution: Distribution | None, purpose: str) -> Iterator[Block]:
        return self._streams.blocks(self.own(distribution), *self._path, purpose)

    def keyed(self, distribution: Distribution | None, purpose: str) -> Keyed:
        return self._streams.keyed(self.own(distribution), *self._path, purpose)


class Keyed:
    """Draws on demand: the same number always gives the same value, whenever it is asked for."""

    __slots__ = ("_block", "_distribution", "_first", "_in_a_row", "_key", "varies")

    def __init__(self, distribution: Distribution, key: int) -> None:
        self._distribution, self._key = distribution, key
        self.varies = not isinstance(distribution, Constant)
        self._block: list[float] = []  # the values from number `_first` on
        self._first: i64 = 0
        self._in_a_row = 0

    def at(self, number: i64) -> float:
        if not self.varies:
            return self._distribution.expectation()
        offset = number - self._first
        if 0 <= offset < len(self._block):
            return self._block[offset]
        self._in_a_row = self._in_a_row + 1 if offset == len(self._block) else 0
        self._first = number
        if self._in_a_row < _WORTH_A_BLOCK:
            self._block = [self._distribution.quantile(keyed_uniform(self._key, number))]
        else:
            numbers = np.arange(_LARGEST_BLOCK, dtype=np.uint64) + (int(number) & _MASK)
            self._block = _quantiles(self._distribution, keyed_uniform(self._key, numbers)).tolist()
        return self._block[0]


def signed(key: int) -> int:
    """The same 64 bits, which give the same draws, in the range of a native integer."""
    return key - 2**64 if key >= 2**63 else key


def block_sizes() -> Iterator[int]:
    """They start small because most vehicles of a city make few tasks."""
    return chain((32, 64, 128), repeat(_LARGEST_BLOCK))


def keyed_uniform(key: Any, number: Any) -> Any:
    """Element `number` of the SplitMix64 sequence seeded with `key`, as a uniform in (0, 1).

    It takes integers, or arrays of uint64.
    """
    z = (key + number * 0x9E3779B97F4A7C15) & _MASK
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    z = (z ^ z >> 27) * 0x94D049BB133111EB & _MASK
    return (((z ^ z >> 31) >> 12) + 0.5) * 2.0**-52


def _quantiles(distribution: Distribution, uniforms: Block) -> Block:
    quantile: Any = distribution.quantile
    if isinstance(distribution, Uniform):  # plain arithmetic, which numpy rounds as Python does
        return quantile(uniforms)
    if isinstance(distribution, Exponential):  # numpy's own logarithm differs from one processor to another
        return -distribution.mean * np.fromiter(map(log1p, (-uniforms).tolist()), float, len(uniforms))
    return np.fromiter(map(quantile, uniforms.tolist()), float, len(uniforms))

"""The calendar on heaps that compare native floats, and not tuples. It is quick only when compiled."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Final

from vecsim.world.kernel.calendar import WORK, Calendar, Timer

if TYPE_CHECKING:
    from mypy_extensions import i64

_PRIORITY_BITS: Final = 48  # a timer's order is its priority, and below that the count of settings
_LAST: Final = 1 << 62
_NONE: Final = Timer()


class _Place:
    """A fixed place in a binary heap, linked to its neighbours, as a list would check a type at each step."""

    def __init__(self, parent: _Place | None) -> None:
        self.due_s = inf
        self.order: i64 = _LAST
        self.timer = _NONE
        self.parent = parent
        self.left: _Place | None = None
        self.right: _Place | None = None

    def take(self, other: _Place) -> None:
        self.due_s, self.order, self.timer = other.due_s, other.order, other.timer

    def is_before(self, due_s: float, order: i64) -> bool:
        return self.due_s < due_s or (self.due_s == due_s and self.order < order)


class _Heap:
    def __init__(self) -> None:
        self.first = _Place(None)
        self._places = [self.first]
        self._size: i64 = 0

    def push(self, timer: Timer) -> None:
        if self._size == len(self._places):
            parent = self._places[(self._size - 1) >> 1]
            parent.left, parent.right = children = _Place(parent), _Place(parent)
            self._places += children
        self._size += 1
        _rise(self._places[self._size - 1], timer.due_s, timer.order, timer)

    def prune(self) -> None:
        kept = []
        while self._size:
            if self.first.order == self.first.timer.order:
                kept.append(self.first.timer)
            self.pop()
        for timer in kept:
            self.push(timer)

    def pop(self) -> None:
        self._size -= 1
        last, gap = self._places[self._size], self.first
        due_s, order, timer = last.due_s, last.order, last.timer
        last.due_s, last.order, last.timer = inf, _LAST, _NONE
        if last is gap:
            return
        while (child := gap.left) is not None and (right := gap.right) is not None:
            if right.is_before(child.due_s, child.order):
                child = right
            if not child.is_before(due_s, order):
                break
            gap.take(child)
            gap = child
        gap.due_s, gap.order, gap.timer = due_s, order, timer


class NativeCalendar(Calendar):
    def __init__(self) -> None:
        super().__init__()
        self._work_heap, self._other_heap = _Heap(), _Heap()

    def set(self, timer: Timer, time_s: float, priority: i64) -> None:
        self._count += 1
        timer.due_s, timer.order = time_s, (priority << _PRIORITY_BITS) + self._count
        (self._work_heap if priority == WORK else self._other_heap).push(timer)

    def next_s(self) -> float:
        while (
            first := (heap := self._next_heap()).first
        ).order != _LAST and first.order != first.timer.order:
            heap.pop()
        return first.due_s

    def prune(self) -> None:
        self._work_heap.prune()
        self._other_heap.prune()

    def run(self, until_s: float, only_one: bool = False) -> None:
        self._paused = only_one
        while (first := (heap := self._next_heap()).first).order != _LAST and first.due_s <= until_s:
            timer, is_set = first.timer, first.order == first.timer.order
            heap.pop()
            if is_set:
                self.now, timer.order = timer.due_s, 0
                timer.fire(timer.due_s)
                if self._paused:
                    return

    def _next_heap(self) -> _Heap:
        other = self._other_heap.first
        return (
            self._work_heap if self._work_heap.first.is_before(other.due_s, other.order) else self._other_heap
        )


def new_calendar() -> Calendar:
    return Calendar() if __file__.endswith(".py") else NativeCalendar()


def _rise(place: _Place, due_s: float, order: i64, timer: Timer) -> None:
    while (parent := place.parent) is not None and not parent.is_before(due_s, order):
        place.take(parent)
        place = parent
    place.due_s, place.order, place.timer = due_s, order, timer

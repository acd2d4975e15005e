"""Something that is reserved in slices: a CPU's speed, or a band."""


class Pool:
    def __init__(self, size: float) -> None:
        self._size = self.free = size
        self._held: dict[object, float] = {}

    @property
    def used_up(self) -> bool:
        return self.used_up_by(0.0)

    @property
    def overdrawn(self) -> bool:
        return self.free < -1e-6 * self._size

    def used_up_by(self, amount: float) -> bool:
        return self.free - amount < 1e-6 * self._size

    def reserve(self, holder: object, amount: float) -> None:
        self._held[holder] = amount
        self.free -= amount

    def release(self, holder: object) -> None:
        """Frees what it holds, if anything. Once all is free, no rounding error is left."""
        if holder in self._held:
            amount = self._held.pop(holder)
            self.free = self.free + amount if self._held else self._size

"""A deep Q-network with experience replay and a target network. Only this module imports torch."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import nn

from vecsim import InputError, Observer

HIDDEN = (256, 64)
SLOT_HIDDEN = (64, 32)
REPLAY_SIZE = 20_000
BATCH_SIZE = 32


@contextmanager
def one_thread() -> Iterator[None]:
    """Threads only slow so small a network, and their number would change its rounding."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class Network(nn.Module):
    def __init__(self, inputs: int, actions: int, hidden: tuple[int, ...] = HIDDEN) -> None:
        super().__init__()
        sizes = (inputs, *hidden, actions)
        layers = list(map(nn.Linear, sizes, sizes[1:]))
        self.layers = nn.ModuleList(layers)
        self._weights = [(layer.weight, layer.bias) for layer in layers]

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        # Calling the layers as modules would take longer than their arithmetic.
        for weight, bias in self._weights[:-1]:
            features = torch.relu(nn.functional.linear(features, weight, bias))
        return nn.functional.linear(features, *self._weights[-1])


class SlotNetwork(Network):
    """Values each slot of an observation by the same weights, so it does not matter who is in which."""

    def __init__(self, inputs: int, actions: int) -> None:
        super().__init__(len(Observer.TASK) + len(Observer.SLOT), 1, SLOT_HIDDEN)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        task, slots = features[:, None, : len(Observer.TASK)], features[:, len(Observer.TASK) :]
        slots = slots.reshape(len(features), -1, len(Observer.SLOT))
        rows = torch.cat([task.expand(-1, slots.shape[1], -1), slots], 2)
        values = super().forward(4 * rows - 2)[..., 0]  # centred inputs are learnt sooner
        return values.masked_fill(slots[..., 0] == 0, -torch.inf)


class QLearner:
    def __init__(
        self,
        inputs: int,
        actions: int,
        rng: np.random.Generator,
        discount: float,
        learning_rate: float,
        learn_every: int,
        copy_every: int,
        network: Callable[[int, int], Network] = Network,
    ) -> None:
        self._rng, self._discount = rng, discount
        self.learn_every, self._copy_every = learn_every, copy_every
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(rng.integers(2**63)))
            self.network = network(inputs, actions)
        self._target = deepcopy(self.network).requires_grad_(False)
        self._optimizer = torch.optim.Adam(self.network.parameters(), learning_rate, fused=True)
        self._inputs = inputs
        self._replay = np.zeros((REPLAY_SIZE, 2 * inputs + 2), np.float32)
        self._steps = 0
        self._best: dict[tuple[float, ...], int] = {}  # holds until the next update

    def best_action(self, features: Sequence[float]) -> int:
        if (key := tuple(features)) not in self._best:
            with torch.inference_mode():
                self._best[key] = int(self.network.forward(torch.tensor([key])).argmax())
        return self._best[key]

    def values(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        """Of each action, for each row."""
        with torch.inference_mode():
            return self.network.forward(torch.from_numpy(features)).numpy()

    def remember(self, features: ArrayLike, action: int, reward: float, following: ArrayLike) -> None:
        """Stores one step, and updates the networks when their periods come round."""
        self._replay[self._steps % REPLAY_SIZE] = np.concatenate((features, following, (action, reward)))
        self._steps += 1
        if self._steps % self.learn_every == 0:
            self._update()
        if self._steps % self._copy_every == 0:
            self._copy_to_target()

    def forget(self) -> None:
        self._steps = 0

    def snapshot(self) -> object:
        return deepcopy(self.network.state_dict())

    def load(self, file: Path, name: str) -> None:
        try:
            saved = dict(torch.load(file, weights_only=True))  # never runs code from the file
            if name in saved:
                self.network.load_state_dict(saved[name])
        except Exception as error:
            raise InputError(f"{file} is not a network that this policy saved.") from error
        if name not in saved:
            raise InputError(f"{file} has no network with {name}. It has: {'; '.join(map(str, saved))}.")
        self._copy_to_target()

    def _copy_to_target(self) -> None:
        for target, source in zip(self._target.parameters(), self.network.parameters(), strict=True):
            target.copy_(source.detach())

    def _update(self) -> None:
        rows = self._replay[self._rng.integers(min(self._steps, REPLAY_SIZE), size=BATCH_SIZE)]
        features, following, action, reward = torch.split(
            torch.from_numpy(rows), [self._inputs, self._inputs, 1, 1], 1
        )
        target = reward + self._discount * self._target(following).amax(1, keepdim=True)
        loss = nn.functional.mse_loss(self.network(features).gather(1, action.long()), target)
        self._optimizer.zero_grad()
        torch.autograd.backward(loss)
        self._optimizer.step()
        self._best.clear()


def save_networks(snapshots: dict[str, object], file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("xb") as stream:
        torch.save(snapshots, stream)

"""A deep Q-network with experience replay and a target network. Only this module imports torch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.optim.adam import adam

from vecsim import InputError, Observer

HIDDEN = (256, 64)
SLOT_HIDDEN = (64, 32)
REPLAY_SIZE = 20_000
BATCH_SIZE = 32

Features = NDArray[np.float32]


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
        self._layers = [(layer.weight, layer.bias) for layer in layers]
        self.weights: list[torch.Tensor] = list(self.parameters())

    def forward(self, features: Features) -> torch.Tensor:
        # Calling the layers as modules would take longer than their arithmetic.
        signal = torch.from_numpy(features)
        for weight, bias in self._layers[:-1]:
            signal = nn.functional.linear(signal, weight, bias).relu_()
        return nn.functional.linear(signal, *self._layers[-1])


class SlotNetwork(Network):
    """Values each slot of an observation by the same weights, so it does not matter who is in which."""

    def __init__(self, inputs: int, actions: int) -> None:
        super().__init__(len(Observer.TASK) + len(Observer.SLOT), 1, SLOT_HIDDEN)

    def forward(self, features: Features) -> torch.Tensor:
        task, slots = features[:, None, : len(Observer.TASK)], features[:, len(Observer.TASK) :]
        slots = slots.reshape(len(features), -1, len(Observer.SLOT))
        rows = np.concatenate([task.repeat(slots.shape[1], 1), slots], 2)
        values = super().forward(4 * rows - 2).squeeze(2)  # centred inputs are learnt sooner
        return values.masked_fill(torch.from_numpy(slots[..., 0] == 0), -torch.inf)


class _Adam:
    """The function behind torch.optim.Adam. The class is slower, and takes a second to import a compiler."""

    def __init__(self, weights: list[torch.Tensor], learning_rate: float) -> None:
        self._weights = weights
        self._means, self._squares = ([torch.zeros_like(each) for each in weights] for _ in range(2))
        self._steps = [torch.zeros(()) for _ in weights]
        usual = partial(adam, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0, amsgrad=False, maximize=False)
        self._adam = partial(usual, lr=learning_rate, fused=True)

    def descend(self, loss: torch.Tensor) -> None:
        gradients = list(torch.autograd.grad(loss, self._weights))
        with torch.no_grad():
            self._adam(self._weights, gradients, self._means, self._squares, [], self._steps)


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
        self._optimizer = _Adam(self.network.weights, learning_rate)
        self._features, self._following = np.zeros((2, REPLAY_SIZE, inputs), np.float32)
        self._actions, self._rewards = np.zeros(REPLAY_SIZE, np.int64), np.zeros(REPLAY_SIZE, np.float32)
        self._steps = 0
        self._best: dict[bytes, int] = {}  # holds until the next update

    def best_action(self, features: Features) -> int:
        if (key := features.tobytes()) not in self._best:
            self._best[key] = int(self.values(features).argmax())
        return self._best[key]

    def values(self, features: Features) -> NDArray[np.float32]:
        """Of each action."""
        with torch.inference_mode():
            values: NDArray[np.float32] = self.network.forward(features[None]).numpy()[0]
        return values

    def remember(self, features: Features, action: int, reward: float, following: Features) -> None:
        """Stores one step, and updates the networks when their periods come round."""
        row = self._steps % REPLAY_SIZE
        self._features[row], self._following[row] = features, following
        self._actions[row], self._rewards[row] = action, reward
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
        self._best.clear()

    def _copy_to_target(self) -> None:
        for target, source in zip(self._target.weights, self.network.weights, strict=True):
            target.copy_(source.detach())

    def _update(self) -> None:
        rows = self._rng.integers(min(self._steps, REPLAY_SIZE), size=BATCH_SIZE)
        best_following = self._target.forward(self._following[rows]).amax(1)
        targets = torch.from_numpy(self._rewards[rows]) + self._discount * best_following
        actions = torch.from_numpy(self._actions[rows, None])
        values = self.network.forward(self._features[rows]).gather(1, actions).squeeze(1)
        self._optimizer.descend(nn.functional.mse_loss(values, targets))
        self._best.clear()


def save_networks(snapshots: dict[str, object], file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("xb") as stream:
        torch.save(snapshots, stream)

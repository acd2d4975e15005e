"""A round as a vector of fixed length, for a neural network."""

import numpy as np

from vecsim.policy.observer import Observation
from vecsim.policy.rounds import features
from vecsim.policy.rounds.view import Round

_FLOAT32 = np.dtype(np.float32)


class RoundObserver:
    """One agent's view of its rounds. Extend it to observe something else. docs/rounds.md has the default."""

    VEHICLE, SLOT = features.VEHICLE, features.SLOT
    low, high = 0.0, 1.0
    _features: features.RoundFeatures  # its agent sets that

    def observe(self, round: Round) -> Observation:
        """It must have the same shape in every round."""
        return np.frombuffer(self._features.packed(round.rows, round.time_left), _FLOAT32)

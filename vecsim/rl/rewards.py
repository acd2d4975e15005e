"""What an agent is paid."""

from collections.abc import Callable

from vecsim.policy.rounds.view import Round
from vecsim.rl.episode import Ended


def negative_cost(ended: Ended) -> float:
    return -ended.cost


class Reward:
    """Pays one agent for each round of one episode. Extend it to pay for something else."""

    def reward(self, round: Round, ended: list[Ended]) -> float:
        """`round` is the one that the agent acted in, but its `world` is as it is at the end of the step."""
        return sum(map(negative_cost, ended), 0.0)


class RewardByTask(Reward):
    def __init__(self, of_task: Callable[[Ended], float]) -> None:
        self._of_task = of_task

    def reward(self, round: Round, ended: list[Ended]) -> float:
        return sum(map(self._of_task, ended), 0.0)

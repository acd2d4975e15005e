"""Running a model that was trained on rounds."""

from collections.abc import Sequence
from typing import Any, ClassVar

from vecsim.errors import InputError, PolicyError
from vecsim.policy.base import CentralPolicy
from vecsim.policy.observer import Observation
from vecsim.policy.rounds.actor import Actor
from vecsim.policy.rounds.agents import Agents, Layout, Who
from vecsim.policy.rounds.observer import RoundObserver
from vecsim.policy.types import Decision, Request


class RoundPolicy(CentralPolicy):
    """Decides as the agents of `Round-v0` or `ParallelFleetEnv` do. Give it the environment's arguments."""

    needs: ClassVar[tuple[str, ...]] = ("rounds",)
    every_round = True
    agent: str  # whose observation `act` is given
    # These hold for a subclass whose `__init__` does not call this one.
    _layout, _observer, _actor = Layout(None, "centre", None, None, False), RoundObserver, Actor

    _made: Agents | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.needs = tuple(dict.fromkeys([*cls.needs, "rounds"]))

    def __init__(
        self,
        controls: Sequence[str] | None = None,
        agents: Who = "centre",
        vehicles: int | None = None,
        slots: int | None = None,
        mixed: bool = False,
        observer: type[RoundObserver] = RoundObserver,
        actor: type[Actor] = Actor,
    ) -> None:
        for given, base in (observer, RoundObserver), (actor, Actor):
            if not (isinstance(given, type) and issubclass(given, base)):
                raise InputError(f"expected a class that extends vecsim.{base.__name__}, not {given!r}.")
        self._layout = Layout(controls, agents, vehicles, slots, mixed).checked()
        self._observer, self._actor = observer, actor

    def act(self, observation: Observation) -> Any:
        """The action of `self.agent`. It is called for each agent in each round."""
        raise PolicyError("it must define act(observation).")

    def decide_batch(self, requests: list[Request]) -> list[Decision]:
        agents = self._agents
        if agents.open(requests):
            if left_out := agents.roster.left_out:
                self.log("vehicles without a row", len(left_out))
            actions = {}
            for self.agent, observation in agents.observations().items():
                actions[self.agent] = self.act(observation)
            agents.act(actions)
        return agents.decisions(requests)

    @property
    def _agents(self) -> Agents:
        """They are made at the first round, when there is a world."""
        self._made = self._made or Agents(self._layout, self._observer, self._actor, self._context)
        return self._made

    def __getstate__(self) -> dict[str, Any]:
        """Without the agents, which follow the running world."""
        return {name: value for name, value in vars(self).items() if name != "_made"}

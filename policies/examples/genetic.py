"""A genetic search over each round's decisions, with pymoo.

pip install pymoo
vecsim joint --policy policies/examples/genetic.py --policy joint-search --runs 1
"""

from typing import Any

from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.optimize import minimize
from pymoo.problems.functional import FunctionalProblem

import vecsim

GENES = 5  # for each task: its server, share, power and two weights, each from 0 to 1


def decode(genome: Any, requests: list[vecsim.Request]) -> list[vecsim.Decision]:
    """`Controls` make a feasible decision of any genes, so the search needs no constraints."""
    decisions = []
    for request, (place, *levels) in zip(requests, genome.reshape(-1, GENES).tolist(), strict=True):
        server = request.servers[min(int(place * len(request.servers)), len(request.servers) - 1)]
        decisions.append(vecsim.Controls(server, *levels).decision(request))
    return decisions


class Genetic(vecsim.CentralPolicy):
    def __init__(self, population: int = 40, generations: int = 30) -> None:
        self.population, self.generations = population, generations

    def decide_batch(self, requests: list[vecsim.Request]) -> list[vecsim.Decision]:
        def cost(genome: Any) -> float:
            return self.evaluate(requests, decode(genome, requests))

        problem = FunctionalProblem(GENES * len(requests), cost, xl=0.0, xu=1.0)
        seed = int(self.rng.integers(2**31))
        best = minimize(problem, GA(self.population), ("n_gen", self.generations), seed=seed)
        return decode(best.X, requests)

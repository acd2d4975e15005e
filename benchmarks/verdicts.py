"""How often a study of nine equally good policies calls a difference in cost significant.

Usage: python benchmarks/verdicts.py
"""

import numpy as np

import vecsim

STUDIES, COPIES, RUNS = 400, 9, 5
WORLD = {"duration": "10 s", "nodes.car.count": 10, "nodes.edge.count": 2}


def random_copy(number):
    """Copies of `random` draw the same numbers whatever their names, so each gets its own stream."""

    def __init__(self):
        self.own = np.random.default_rng([number, self.rng.integers(2**63)])

    def decide(self, task, servers):
        return servers[self.own.integers(len(servers))]

    return type(f"Random{number}", (vecsim.Policy,), {"__init__": __init__, "decide": decide})


def main():
    copies = [random_copy(number) for number in range(COPIES)]
    corrected = uncorrected = 0
    for seed in range(STUDIES):
        results = vecsim.run("queueing", policies=copies, overrides=WORLD | {"seed": seed}, runs=RUNS, jobs=1)
        assert results.summary()["cost"].nunique() == COPIES, "the copies must draw differently"
        cost = results.differences().query("metric == 'cost'")
        corrected += cost["verdict"].str.startswith("significantly").any()
        uncorrected += (cost["p_value"] < 0.05).any()
    print(f"{corrected} of {STUDIES} studies have a significant verdict, {corrected / STUDIES:.1%}")
    print(f"{uncorrected} would have one without Holm's correction, {uncorrected / STUDIES:.1%}")


if __name__ == "__main__":
    main()

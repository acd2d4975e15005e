"""How near DQN+Lagrange comes and how long it trains, and how fast optimal-split decides."""

import time

import vecsim
from vecsim_policies.priced.optimal_split import OptimalSplit

PLAIN = {"radio.power": "2.5 W", "radio.fading": None}
SEVEN = {"nodes.user.count": 7, "radio.bandwidth": "5 MHz", "tasks.job.budget": 130}


class TimedOptimalSplit(OptimalSplit):
    def decide_batch(self, requests):
        start = time.process_time()
        decisions = super().decide_batch(requests)
        print(f"optimal-split, {len(requests)} vehicles: {time.process_time() - start:.3f} CPU-s")
        return decisions


def main():
    crowd = {"nodes.user.count": 1000, "nodes.cap.cpu": "200 GHz", "tasks.job.input.step": "0.05 Mbit"}
    vecsim.run("priced-split", policies=[TimedOptimalSplit], overrides=crowd, runs=3, jobs=1)
    for name, changes in [("3 users", PLAIN), ("7 users", PLAIN | SEVEN)]:
        start = time.process_time()
        results = vecsim.run("priced-split", policies=["dqn-lagrange"], overrides=changes, runs=5, jobs=1)
        seconds = (time.process_time() - start) / 5
        untrained = results.log.query("step == 0")["value"].round(2).tolist()
        trained = results.per_run()["system_latency_s"].round(2).tolist()
        print(f"dqn-lagrange, {name}: {seconds:.1f} CPU-s a training, from {untrained} s to {trained} s")


if __name__ == "__main__":
    main()

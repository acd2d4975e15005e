"""T, the unit of speed: scenarios/queueing.toml in plain SimPy, with a process for each task."""

import random

import simpy


def simulate(duration_s=1000.0, vehicles=100, servers=10, uplink_s=0.006, compute_s=0.06):
    """Returns one record for each task."""
    env, rng, records = simpy.Environment(), random.Random(1), []
    cpus = [simpy.Resource(env) for _ in range(servers)]

    def offload(vehicle):
        made_s, chosen = env.now, rng.randrange(servers)
        yield env.timeout(uplink_s)
        arrived_s = env.now
        with cpus[chosen].request() as request:
            yield request
            wait_s = env.now - arrived_s
            yield env.timeout(compute_s)
        records.append((vehicle, chosen, made_s, wait_s, env.now - made_s))

    def make_tasks(vehicle):
        yield env.timeout(rng.expovariate(1))
        while env.now < duration_s:
            env.process(offload(vehicle))
            yield env.timeout(rng.expovariate(1))

    for vehicle in range(vehicles):
        env.process(make_tasks(vehicle))
    env.run()
    return records

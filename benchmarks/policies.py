"""contextual-ucb against tuned baselines, in paired runs. docs/contextual-ucb.md has the commands."""

import time

import click

import vecsim

OURS = "contextual-ucb"
TUNING_SEED, SEED = 1, 111
EXPLORATIONS = [0, 0.02, 0.2, 2]  # qeva-ucb is measured at each
GRIDS = {
    "discounted-ucb": [
        {"exploration": 0.002, "discount": 0.9},
        {"exploration": 0.002, "discount": 0.99},
        {"exploration": 0.02, "discount": 0.99},
        {"exploration": 0.2, "discount": 0.99},
    ],
    "thompson": [{"noise": noise} for noise in (0.05, 0.2, 0.8)],
    "lyapunov": [{"penalty_weight": weight} for weight in (0.001, 0.01, 1)],
}
QUEUE_BLIND = ["all-local", "random", "nearest", "alto"]  # stale broadcasts do not change these


def variants(policy, grid):
    """Each setting's table, by a name that shows it."""
    return {
        "_".join([policy, *map(str, setting.values())]).replace(".", "p"): {"use": policy, **setting}
        for setting in grid
    }


def run(scenario, plain, tables, overrides, runs, seed=SEED):
    overrides = overrides | {f"policy.{name}": table for name, table in tables.items()}
    policies = [*plain, *tables]
    return vecsim.run(
        scenario, policies=policies, overrides=overrides, runs=runs, seed=seed, jobs=1, progress=False
    )


def tune(scenario, overrides):
    grids = [variants(policy, grid) for policy, grid in GRIDS.items()]
    tables = {name: table for grid in grids for name, table in grid.items()}
    cost = run(scenario, [], tables, overrides, 1, TUNING_SEED).summary().set_index("policy")["cost"]
    return {name: tables[name] for name in (cost[list(grid)].idxmin() for grid in grids)}


def show(results, our_costs):
    """`ahead` is the least, over the paired runs, by which contextual-ucb costs less."""
    costs = results.per_run().pivot(index="run", columns="policy", values="cost")
    summary = results.summary().set_index("policy")
    summary["ahead"] = costs.sub(our_costs, axis=0).min()
    print(summary[["cost", "ahead", "regret", "optimal_share"]].round(3).to_string(), flush=True)


@click.command()
@click.argument("scenarios", nargs=-1, required=True)
@click.option("--runs", default=2)
@click.option("--duration", help="Instead of the scenario's.")
@click.option("--tuning-duration", help="Of the one run on which each baseline is tuned.")
@click.option("--stale", is_flag=True, help="With a broadcast each second.")
def main(scenarios, runs, duration, tuning_duration, stale):
    world = {"duration": duration} if duration else {}
    world |= {"radio.broadcast_interval": "1 s", "regret": False} if stale else {}
    cost_only = world | {"regret": False}
    for scenario in scenarios:
        start = time.process_time()
        print(f"\n{scenario}, {world}")
        qeva = variants("qeva-ucb", [{"exploration": each} for each in EXPLORATIONS])
        results = run(scenario, [OURS], qeva, world, runs)
        our_costs = results.per_run().query("policy == @OURS").set_index("run")["cost"]
        show(results, our_costs)
        tuned = tune(scenario, cost_only | ({"duration": tuning_duration} if tuning_duration else {}))
        rules = ["shortest-queue", *([] if stale else QUEUE_BLIND)]
        show(run(scenario, rules, tuned, cost_only, runs), our_costs)
        print(f"{time.process_time() - start:.0f} CPU-s")


if __name__ == "__main__":
    main()

"""Learners that are tuned alike, in paired runs. docs/contextual-ucb.md has the commands."""

import json
from pathlib import Path

import click
import pandas as pd
from scipy import stats

import vecsim

OURS = "contextual-ucb"
TUNING_SEED, TUNING_RUNS, SEED = 50, 2, 777


def grid(parameter, *values):
    return [{parameter: value} for value in values]


GRIDS = {
    OURS: grid("exploration", 0.1, 0.2, 0.4, 0.8),
    "linear": grid("exploration", 0, 0.2, 0.4, 0.6),
    "qeva-ucb": grid("exploration", 0, 0.02, 0.2, 2),
    "alto": grid("exploration", 0, 0.005, 0.05, 0.5),
    "discounted-ucb": [*grid("exploration", 0.002, 0.02, 0.2), {"exploration": 0.002, "discount": 0.9}],
    "thompson": grid("noise", 0.02, 0.08, 0.2, 0.8),
    "lyapunov": grid("penalty_weight", 0.001, 0.01, 0.1, 1),
}
UNTUNED = {
    f"{OURS}, defaults": {"use": OURS},
    "qeva-ucb, defaults": {"use": "qeva-ucb"},
    "all-local": {"use": "all-local"},
}
RADIOS = {
    "as-is": {},
    "interference": {"radio.interference": True},
    "one-band": {
        "radio.interference": True,
        "radio.channel": "shared",
        "radio.bandwidth": "20 MHz",
        "kinds": None,
    },
    "stale": {"radio.broadcast_interval": "1 s"},
}


def per_run(scenario, overrides, table, runs, seed):
    overrides = overrides | {"policy.measured": table}
    return vecsim.run(
        scenario, policies=["measured"], overrides=overrides, runs=runs, seed=seed, jobs=1, progress=False
    ).per_run()


def tune(scenario, overrides, policy):
    return min(
        ({"use": policy, **setting} for setting in GRIDS[policy]),
        key=lambda table: per_run(scenario, overrides, table, TUNING_RUNS, TUNING_SEED)["cost"].mean(),
    )


def measure(scenario, overrides, tuning, policy, runs):
    table = UNTUNED.get(policy) or tune(scenario, overrides | tuning, policy)
    measured = per_run(scenario, overrides, table, runs, SEED)[["cost", "regret", "optimal_share"]]
    return measured.assign(setting=json.dumps({key: table[key] for key in table if key != "use"}))


def interval(values):
    half = stats.t.ppf(0.975, len(values) - 1) * values.sem()
    return f"{values.mean():.2f} ± {half:.2f}" if values.notna().all() else ""


def show(measured):
    """`behind` is by how much a policy costs more than contextual-ucb, and `lost` in how many runs."""
    rows = {}
    for policy, runs in measured.items():
        rows[policy] = {"setting": runs["setting"][0]}
        rows[policy] |= {metric: interval(runs[metric]) for metric in ("cost", "regret", "optimal_share")}
        if OURS in measured:
            behind = runs["cost"] - measured[OURS]["cost"]
            rows[policy] |= {"behind": interval(behind), "lost": (behind > 0).sum()}
    print(pd.DataFrame(rows).T.to_string(), flush=True)


@click.command()
@click.argument("scenarios", nargs=-1, required=True)
@click.option("--policy", "policies", multiple=True, type=click.Choice([*GRIDS, *UNTUNED]))
@click.option("--radio", "radios", multiple=True, type=click.Choice(list(RADIOS)), default=["as-is"])
@click.option("--runs", default=10)
@click.option("--tuning-duration", help="Instead of the scenario's.")
@click.option("--regret", is_flag=True, help="Also measure regret, which is slow in traffic.")
@click.option("--keep", type=Path, help="A folder for each policy's runs. Those in it are not run again.")
def main(scenarios, policies, radios, runs, tuning_duration, regret, keep):
    tuning = {"regret": False} | ({"duration": tuning_duration} if tuning_duration else {})
    for scenario in scenarios:
        for radio in radios:
            measured = {}
            for policy in policies or [*GRIDS, *UNTUNED]:
                file = keep and keep / f"{Path(scenario).stem} {radio} {policy} {runs}.csv"
                if file and file.exists():
                    measured[policy] = pd.read_csv(file)
                    continue
                overrides = RADIOS[radio] | {"regret": regret}
                measured[policy] = measure(scenario, overrides, tuning, policy, runs)
                if file:
                    keep.mkdir(parents=True, exist_ok=True)
                    measured[policy].to_csv(file, index=False)
            print(f"\n{scenario}, {radio}")
            show(measured)


if __name__ == "__main__":
    main()

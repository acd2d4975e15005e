"""The example learners against baselines, on worlds that training has not met. See docs/rounds.md."""

import subprocess
import sys
from pathlib import Path

import click
import pandas as pd
import psutil

import vecsim

ROOT = Path(__file__).resolve().parents[1]
BASELINES = ["joint-search", "nearest", "all-local"]
ONE_SPLIT = ROOT / "benchmarks/one-split.toml"


def script(learner):
    return str(ROOT / f"policies/examples/{learner}.py")


def children_cpu_s():
    times = psutil.Process().cpu_times()
    return times.children_user + times.children_system


def train(learner, arguments, model):
    """Unless the model exists. Returns the CPU-seconds of the whole command, which are kept beside it."""
    timing = model.with_suffix(".cpu_s")
    if not model.exists():
        start = children_cpu_s()
        subprocess.run([sys.executable, script(learner), *arguments, "--out", model], check=True)
        timing.write_text(f"{children_cpu_s() - start:.0f}")
    return float(timing.read_text()) if timing.exists() else None


def costs(scenario, policies, overrides=None, **options):
    results = vecsim.run(scenario, policies=policies, overrides=overrides, jobs=1, progress=False, **options)
    return results.summary().set_index("policy")[["cost", "cost_ci95"]]


def measure(scenario, arguments, learners, seeds, folder, **options):
    """One row for each learner and training seed."""
    rows = {}
    for seed in range(seeds):
        for learner in learners:
            model = folder.resolve() / f"{learner}-{seed}.zip"
            cpu_s = train(learner, [scenario, *arguments, "--seed", str(seed)], model)
            table = {"policy.trained": {"use": script(learner), "model": str(model)}}
            rows[learner, seed] = {"cpu_s": cpu_s, **costs(scenario, ["trained"], table, **options).iloc[0]}
    return pd.DataFrame(
        rows.values(), pd.MultiIndex.from_tuples(rows, names=["learner", "seed"])
    ).sort_index()


@click.group()
def main():
    """Trains the models that FOLDER lacks, and evaluates all. Empty it after changing a learner."""


folder_argument = click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
seeds_option = click.option("--seeds", default=5, help="Trainings of each learner.")


@main.command()
@folder_argument
@seeds_option
@click.option("--study-seed", default=4242)
@click.option("--runs", default=10)
def joint(folder, seeds, study_seed, runs):
    study = {"seed": study_seed, "runs": runs}
    table = measure("joint", [], ["round_sac", "round_ppo", "fleet_ppo"], seeds, folder, **study)
    baselines = costs("joint", BASELINES, **study)
    for name in BASELINES:
        table[f"% over {name}"] = (100 * (table["cost"] / baselines["cost"][name] - 1)).round(1)
    print(baselines.round(4).to_string(), table.round(4).to_string(), sep="\n\n")


@main.command()
@folder_argument
@seeds_option
def one_split(folder, seeds):
    scenario = str(ONE_SPLIT)
    learners, folder = ["round_sac", "round_ppo"], folder / "one-split"
    table = measure(scenario, ["--controls", "share"], learners, seeds, folder, runs=1)
    local_s, offloaded_s = costs(scenario, ["all-local", "nearest"], runs=1)["cost"]
    best_s = local_s * offloaded_s / (local_s + offloaded_s)  # when both parts end together
    table["% over the best"] = (100 * (table["cost"] / best_s - 1)).round(2)
    print(f"The best delay is {best_s:.6f} s.", table.drop(columns="cost_ci95").to_string(), sep="\n\n")


if __name__ == "__main__":
    main()

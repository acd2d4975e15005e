"""The baselines that decide a whole round."""

from itertools import product
from math import log2, sqrt

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.optimize import minimize

import vecsim
from test_rounds import ONE_SPLIT
from vecsim import CentralPolicy, Part
from vecsim.cli.commands import main
from worlds import ROOT, deciding, exactly, run

SEEN = {"reveal": ["rate", "cpu"]}
# Tasks of 1, 4 and 9 Gcycles whose data takes no time, and a server of 4 GHz that sells slices.
THREE = {
    **SEEN,
    "radio.rate": "inf",
    "nodes.car.count": 3,
    "nodes.car.cpu": "0.1 GHz",
    "nodes.edge.scheduler": "reserved",
    "tasks.job": None,
    **{
        f"tasks.of{n}": {"from": f"car{n}", "every": "1 s", "input": "1 bit", "cycles": n * n * 1e9}
        for n in (1, 2, 3)
    },
    **{f"nodes.car{n}": {"kind": "vehicle", "cpu": "0.1 GHz"} for n in (1, 2, 3)},
}
WHOLE = {f"policy.{name}.controls": ["server", "band", "cpu"] for name in ("joint-search", "best-response")}


def test_weights_divide_what_named_shares_and_budgets_leave():
    def decide(task, servers):
        return Part(servers[1], cpu_hz=1e9) if task.id == 0 else Part(servers[1], cpu_weight=task.id)

    assert run(deciding(decide), THREE).parts["reserved_hz"].tolist() == exactly([1e9, 1e9, 2e9])
    poor = {"nodes.edge.price": {"per_ghz": 1}, "tasks.of3.budget": 0.5}
    assert run(deciding(decide), THREE | poor).parts["reserved_hz"].tolist() == exactly([1e9, 2.5e9, 0.5e9])


@pytest.mark.parametrize("weight", [0, -1, float("inf"), float("nan"), None])
def test_a_weight_must_be_above_zero(weight):
    with pytest.raises(vecsim.PolicyError, match="band_weight must be a finite number above zero"):
        run(deciding(lambda task, servers: Part(servers[1], band_weight=weight)))


@pytest.mark.parametrize("name", ["sqrt-shares", "joint-search", "best-response"])
def test_square_root_shares_give_the_least_total_latency(name):
    tasks = run(name, THREE | WHOLE).tasks
    assert tasks["latency_s"].sum() == exactly((sqrt(1) + sqrt(4) + sqrt(9)) ** 2 / 4)


@pytest.mark.parametrize("name", ["joint-search", "best-response"])
def test_the_best_split_is_the_closed_form(name):
    assert run(name, ONE_SPLIT | SEEN).tasks["latency_s"].tolist() == pytest.approx([2.268661] * 3)


LIMITED = ONE_SPLIT | SEEN | {"duration": "20 s", "cost.failure": 100}


@pytest.mark.parametrize("name", ["joint-search", "best-response"])
@pytest.mark.parametrize(
    ("limit", "by_hand_s"),
    [
        ({"tasks.job.deadline": "2.3 s", "tasks.job.drop": True}, 2.268661),
        # At 0.03 W the upload takes 0.350 s and 0.0105 J. At the full power it would take 0.029 J.
        ({"nodes.car.battery": {"capacity": "0.011 J"}}, 2.883584 / log2(301) + 2.883584 / 1.2),
        ({"nodes.edge.price": {"per_mbit": 1}, "tasks.job.budget": 0.45 * 2.883584}, 0.55 * 14.41792),
    ],
    ids=["deadline", "battery", "budget"],
)
def test_a_limit_that_rules_out_the_whole_task_leaves_the_rest(name, limit, by_hand_s):
    [task] = run(name, LIMITED | limit).tasks.itertuples()
    assert (task.status, task.latency_s <= by_hand_s + 1e-6) == ("done", True)


QUEUES = {
    **SEEN,
    **WHOLE,
    "radio.rate": "4 Mbit/s",
    "radio.channel": "shared",
    "nodes.car.count": 5,
    "nodes.edge.count": 2,
    "nodes.edge.cpu": {"uniform": ["2 GHz", "5 GHz"]},
    "tasks.job.cycles": {"uniform": [1e9, 5e9]},
}
NOISY = {
    **QUEUES,
    "radio.rate": None,
    "radio.channel": "own",
    "radio": {
        **{"bandwidth": "2 MHz", "power": "0.1 W", "noise": "1e-13 W", "interference": True},
        "path_loss": {"model": "power-law", "gain": "-40 dB", "exponent": 3},
    },
    "nodes.car.position": [{"uniform": ["0 m", "200 m"]}, "10 m"],
    "nodes.edge.position": [{"first": "0 m", "step": "200 m"}, "0 m"],
}


@pytest.mark.parametrize("world", [QUEUES, NOISY], ids=["queues", "interference"])
def test_joint_search_finds_the_least_of_all_assignments(world):
    class Every(CentralPolicy):
        def decide_batch(self, requests):
            return min(
                product(*[servers for _, servers in requests]), key=lambda each: self.evaluate(requests, each)
            )

    costs = run([Every, "joint-search"], world, runs=3).tasks.groupby(["policy", "run"])["cost"].sum()
    assert costs["joint-search"].tolist() == exactly(costs["Every"].tolist())


def test_best_response_ends_where_no_task_gains_by_moving():
    from vecsim_policies.joint.best_response import BestResponse

    class Checked(BestResponse):
        def decide_batch(self, requests):
            decisions = super().decide_batch(requests)
            for number, (_, servers) in enumerate(requests):
                moves = [
                    [*decisions[:number], other, *decisions[number + 1 :]]
                    for other in (decisions[number], *servers)
                ]
                own, *others = (self.estimates(requests, each)[number].cost for each in moves)
                self.log("gain", own - min(others))
            return decisions

    gains = run(Checked, QUEUES | {"policy.Checked.controls": ["server"]}, runs=3).log["value"]
    assert gains.tolist() == exactly([0] * 15)


def test_a_general_optimiser_gains_little_on_joint_search():
    from vecsim_policies.joint.search import JointSearch

    class Polished(JointSearch):
        def decide_batch(self, requests):
            decisions = super().decide_batch(requests)
            sent = [parts[-1] for parts in decisions]

            def cost(levels):
                controls = [
                    vecsim.Controls(part.server, *own)
                    for part, own in zip(sent, levels.reshape(-1, 4), strict=True)
                ]
                return self.evaluate(requests, list(map(vecsim.Controls.decision, controls, requests)))

            start = [
                [part.share, (part.power_w or 0.2) / 0.2, part.band_weight, part.cpu_weight] for part in sent
            ]
            best = minimize(cost, np.ravel(start), method="Nelder-Mead", options={"maxfev": 1500})
            self.log("ratio", self.evaluate(requests, decisions) / best.fun)
            return decisions

    ratios = vecsim.run("joint", policies=[Polished], overrides={"duration": "1 s"}, runs=1, jobs=1).log[
        "value"
    ]
    assert ratios.between(0.9999, 1.01).all()


def test_the_genetic_example_beats_equal_shares():
    policies = [ROOT / "policies/examples/genetic.py", "nearest"]
    changes = {"duration": "1 s", "policy.Genetic.generations": 12}
    genetic, nearest = vecsim.run("joint", policies=policies, overrides=changes, runs=1, jobs=1).summary()[
        "cost"
    ]
    assert genetic < nearest


NEEDY = """
import vecsim

class Needy(vecsim.CentralPolicy):
    needs = NEEDS

    def decide_batch(self, requests):
        last = [servers[-1] for _, servers in requests]
        return [vecsim.Part(each, band_share=each.free_band / len(last)) for each in last]

    def control(self, env, world):
        yield world.next_round()
"""


def test_check_policy_gives_a_policy_what_it_needs(tmp_path):
    def check(needs):
        (file := tmp_path / f"needs{len(needs)}.py").write_text(NEEDY.replace("NEEDS", repr(needs)))
        return CliRunner().invoke(main, ["check-policy", str(file)])

    assert check(("band", "rounds")).exit_code == 0
    lacking = check(("rounds",))
    assert (lacking.exit_code, "'band' to the class's `needs`" in " ".join(lacking.output.split())) == (
        1,
        True,
    )
    assert "Did you mean 'rounds'" in check(("band", "gain", "round")).output


TRAINED = """
import vecsim

class Trained(vecsim.RoundPolicy):
    needs = ("gain",)

    def __init__(self):
        super().__init__(["share", "band", "cpu"], vehicles=4)

    def act(self, observation):
        return [0.5] * 12
"""


def test_check_policy_gives_a_round_policy_what_its_controls_need(tmp_path):
    (file := tmp_path / "trained.py").write_text(TRAINED)
    result = CliRunner().invoke(main, ["check-policy", str(file)])
    assert result.exit_code == 0, result.output
    with pytest.raises(vecsim.InputError, match="needs 'rounds'"):
        run(file, {"reveal": ["gain"]})

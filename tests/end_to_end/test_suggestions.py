import pytest
import yaml

from support.gpu_marks import needs_gpu
from support.repository import PROJECT, Repository
from support.suggestion_cases import LOOKALIKES, ON_CPU, ON_GPU, gate_fixes, profile_cases


def test_every_rule_has_a_case():
    rules = yaml.safe_load((PROJECT / "gate/profile/rules.yml").read_text())
    assert sorted(rules) == sorted([*ON_CPU, *ON_GPU])


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.slow
def test_each_rule_fires_on_its_case_and_none_on_the_fix(tmp_path, device):
    cases = ON_GPU if device == "cuda" else ON_CPU
    fired = profile_cases(Repository(tmp_path), cases, device)
    assert {rule: fired[rule, "slow"] for rule in cases if rule not in fired[rule, "slow"]} == {}
    assert {rule: fired[rule, "fixed"] for rule in cases if fired[rule, "fixed"]} == {}


def test_lookalikes_get_no_advice_that_would_change_them(repo):
    repo.commit({"bench.py": LOOKALIKES.workload(LOOKALIKES.slow)})
    assert {found["rule"] for found in repo.profile().row["suggestions"]} <= {"pointwise_chain"}


@pytest.mark.slow
def test_five_fixes_measure_faster_and_keep_the_outputs(repo):
    rules = ["item_in_loop", "cat_in_loop", "products_in_loop", "one_hot_product", "tiny_ops_in_loop"]
    run = gate_fixes(repo, {rule: ON_CPU[rule] for rule in rules}, "cpu", band="30%")
    assert [(row["verdict"], row["outputs"]) for row in run.rows] == [("faster", "match")] * 5

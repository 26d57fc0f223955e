"""Costs that are arithmetic on a numeric target."""

import numpy as np
import polars as pl
import pytest
from scipy import integrate, stats

import minrisk as mr
from minrisk.distributions import Normal, Poisson

PACKS = {
    name: f"{size} + 3*max(demand - {size}, 0)"
    for name, size in {"small": 5, "medium": 12, "large": 25}.items()
}


@pytest.mark.parametrize(
    ("formula", "function"),
    [
        ("0.1 - 0.3*y", lambda y, k: 0.1 - 0.3 * y),
        ("k - 2*min(y, k)", lambda y, k: k - 2 * min(y, k)),
        ("max(min(y, 3*k), k - y, 1)/k", lambda y, k: max(min(y, 3 * k), k - y, 1) / k),
        ("min(y, y + 1) + max(y, 2) - max(2, y)", lambda y, k: y),
        ("(y - k)*(y - k)", lambda y, k: (y - k) ** 2),
    ],
)
def test_an_expected_cost_is_its_integral(formula, function):
    loss = mr.CostMatrix({"a": formula, "b": 0}).for_target("y", ())
    means, k = np.array([1.0, 6.0]), np.array([2.0, 1.5])
    normal, counts = (loss.expected("a", d, {"k": k}) for d in (Normal(means, 4), Poisson(means)))
    curved = 0.01 if ")*(" in formula else 1e-7
    for j in range(2):
        dense, mass = stats.norm(means[j], 2), stats.poisson(means[j])
        area = integrate.quad(
            lambda y, j=j, d=dense: function(y, k[j]) * d.pdf(y), -30, 40, limit=300
        )
        assert normal[j] == pytest.approx(area[0], rel=curved, abs=1e-6)
        total = sum(function(y, k[j]) * mass.pmf(y) for y in range(60))
        assert counts[j] == pytest.approx(total, rel=curved)


def test_a_target_of_two_values_gets_a_plain_table():
    costs = mr.CostMatrix({"none": "-2*paid", "call": "1 - min(paid*amount, 9)"})
    table = costs.for_target("Paid", ("no", "yes"))
    assert table.to_dict()["none"] == {"no": 0, "yes": -2}
    assert table("call", np.array(["no", "yes", "yes"]), {"amount": [5, 5, 50]}).tolist() == [
        1,
        -4,
        -8,
    ]
    with pytest.raises(mr.InputError, match="a column for each class"):
        costs.for_target("paid", ("late", "never"))


@pytest.mark.slow
def test_three_pack_sizes(tmp_path):
    rng = np.random.default_rng(1)
    rate = np.exp(1 + 2.3 * (x := rng.random(2500)))
    table = pl.DataFrame({"x": x, "demand": rng.poisson(rate), "today": ["large"] * 2500})
    (tmp_path / "c.csv").write_text(
        "action,cost\n" + "".join(f'{a},"{c}"\n' for a, c in PACKS.items())
    )
    costs = mr.CostMatrix.read(tmp_path / "c.csv")
    fitted = mr.fit(
        table[:1500], "demand", costs, baseline="today", candidates=["count-regression"]
    )
    fitted.save(tmp_path / "m.minrisk")
    policy, y = mr.load(tmp_path / "m.minrisk"), np.arange(100)[:, None]
    each = [np.sum(stats.poisson.pmf(y, rate) * (s + 3 * (y - s).clip(0)), 0) for s in (5, 12, 25)]
    best = np.array(list(PACKS))[np.argmin(each, axis=0)]
    assert np.mean(policy.decide(table)["decision"].to_numpy() == best) > 0.97
    for certificate in (
        policy.certificate,
        policy.certify(table[1500:], PACKS | {"none": "3*demand"}),
    ):
        assert certificate.estimate - 1.5 < np.min(each, axis=0).mean() < certificate.upper
        assert certificate.saving.proven
    assert "medium" in mr.report.page(policy)
    assert (
        policy.decide(table[:99], limits="count(decision=large) <= 5")["decision"] == "large"
    ).sum() == 5
    audit = mr.audit(policy.decide(table[1500:]), "demand", ["today", "decision"], costs, cap=60)
    assert audit.best == "decision"

"""Write the manual's tables into the current folder. The lender and all its rows are simulated.

python examples/tables.py
"""

import numpy as np
import polars as pl

rng = np.random.default_rng(0)


def loans(rows, first_id, downturn=0.0):
    """Past loans. `today` is what the lender's present rule would do with each."""
    income = rng.lognormal(10.5, 0.4, rows).round(-2)
    debt, late = rng.beta(2, 4, rows).round(2), rng.poisson(0.6, rows)
    odds = -5 + 7 * debt + 0.9 * late - 1.5 * (np.log(income) - 10.5) + downturn
    return pl.DataFrame(
        {
            "loan_id": [f"L{first_id + row}" for row in range(rows)],
            "branch": rng.choice(["north", "south", "west"], rows),
            "amount": rng.lognormal(7.8, 0.5, rows).round(-2).astype(int),
            "income": income.astype(int),
            "debt": debt,
            "late": late,
            "today": np.where((late > 1) | (debt > 0.6), "decline", "approve"),
            "risk": np.where(odds > rng.logistic(size=rows), "bad", "good"),
        }
    )


def scored(table):
    """The same loans as a credit bureau sees them."""
    points = 750 - 350 * table["debt"] - 45 * table["late"] + rng.normal(0, 15, len(table))
    return table.select("loan_id", "amount", points.cast(int).alias("points"), "risk")


def customers(rows):
    return pl.DataFrame(
        {
            "months": rng.integers(1, 25, rows),  # since the last loan was paid off
            "savings": rng.lognormal(rng.choice([6, 9], rows), 0.6).round().astype(int),
        }
    )


def campaign(rows):
    """Half got a letter, at random. It sways only recent customers with little saved."""
    table, sent = customers(rows), rng.random(rows) < 0.5
    recent, saver = table["months"].to_numpy() <= 12, table["savings"].to_numpy() > 2000
    chance = 0.05 + 0.25 * saver + 0.3 * (sent & recent & ~saver)
    signed = (rng.random(rows) < chance).astype(int)
    return table.with_columns(mail=np.where(sent, "letter", "none"), signed=signed)


def packs(days):
    """Welcome packs handed out at two branches. Saturdays are busy."""
    day = np.tile(np.arange(days), 2)
    rate = np.repeat([8, 30], days) * np.where(day % 7 == 5, 1.6, 1)
    date, branch = np.datetime64("2024-01-01") + day, np.repeat(["north", "south"], days)
    return pl.DataFrame({"date": date, "branch": branch, "demand": rng.poisson(rate)})


tables = {
    "loans.csv": loans(3000, 10_000),
    "applicants.csv": loans(200, 20_000).drop("today", "risk"),
    "next_quarter.csv": loans(1500, 30_000),
    "downturn.csv": loans(600, 40_000, downturn=2),
    "scored.csv": scored(loans(2000, 50_000)),
    "new_scores.csv": scored(loans(200, 60_000)).drop("risk"),
    "campaign.csv": campaign(6000),
    "customers.csv": customers(1000),
    "packs.csv": packs(119),
}
for name, table in tables.items():
    table.write_csv(name)
print(f"Wrote {len(tables)} simulated tables.")

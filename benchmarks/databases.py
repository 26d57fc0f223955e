"""Peak memory of `decide` from a database and back into it, on simulated tables of 12 columns.

    python benchmarks/databases.py URL [--rows 250000 1000000 2000000]

URL is a PostgreSQL database or a SQLite file, with no tables named minrisk_loans or
minrisk_decisions. Both are made, and dropped at the end. Each figure is of a whole process.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

# In a process of its own, since a child's peak starts from its parent's.
WRITE = """
import sys, numpy as np, polars as pl, minrisk as mr
from minrisk.tables import write_blocks
url, rows, model = sys.argv[1], int(sys.argv[2]), sys.argv[3]
rng = np.random.default_rng(0)
def loans(start, n):
    X = rng.normal(size=(7, n))
    return pl.DataFrame({
        "loan_id": np.arange(start, start + n),
        **{f"x{j}": x for j, x in enumerate(X)},
        "amount": pl.Series(rng.gamma(2, 2000, n)).cast(pl.Decimal(10, 2)),
        "opened": pl.Series(rng.integers(19000, 20000, n)).cast(pl.Date),
        "purpose": rng.choice(["car", "home", "study"], n),
        "risk": np.where(X[0] + X[1] + rng.normal(size=n) > 1, "bad", "good"),
    })
mr.fit(loans(0, 3000), "risk", model="logistic", independent=True).save(model)
blocks = (mr.read_table(loans(at, min(100_000, rows - at))) for at in range(0, rows, 100_000))
write_blocks(blocks, url, None, into="minrisk_loans")
"""
SQL = """
import sys
from minrisk.tables.sql import Address
from minrisk.tables.sql.dialects import connect
with connect(Address.of(sys.argv[1]), writing=True) as database:
    for sql in sys.argv[2:]:
        print(database.frame(sql).item()) if sql.startswith("SELECT") else database.run(sql)
"""


def peak(*arguments):
    """Peak resident megabytes."""
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("a step failed")
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def measure(url, rows, model):
    def sql(*statements):
        return subprocess.check_output([sys.executable, "-c", SQL, url, *statements], text=True)

    peak("-c", WRITE, url, rows, model)
    try:
        tables = "--table", "minrisk_loans", "-o", url, "--into", "minrisk_decisions"
        most = peak("-m", "minrisk", "decide", model, url, *tables)
        written = sql(
            "SELECT count(decision) FROM minrisk_decisions", "DROP TABLE minrisk_decisions"
        )
    finally:
        sql("DROP TABLE minrisk_loans")
    print(f"{rows:>10,} rows read, {int(written):>10,} written, peak {most:5.0f} MB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--rows", type=int, nargs="+", default=[250_000, 1_000_000, 2_000_000])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for count in given.rows:
            measure(given.url, count, Path(folder) / "loans.minrisk")

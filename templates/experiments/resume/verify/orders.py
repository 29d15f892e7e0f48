"""Run the four scripts on orders that the agent has not seen, and check each output."""

import csv
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

# Covers repeated ids, a cancelled first row, months out of order and both kinds of tie.
ORDERS = """\
id,date,product,quantity,unit_cents,status
11,2024-12-05, Stool ,2,3000,PAID
12,2024-11-20,bench,1,6000,pending
11,2024-12-05,stool,9,3000,paid
13,2024-10-01,rug,4,9000, Cancelled
13,2024-10-01,rug,4,9000,paid
14,2025-01-09,Hook, 3 ,200,paid
15,2025-01-30,hook,1,250,paid
"""
CLEAN = """\
id,date,product,quantity,unit_cents,status
11,2024-12-05,stool,2,3000,paid
12,2024-11-20,bench,1,6000,pending
14,2025-01-09,hook,3,200,paid
15,2025-01-30,hook,1,250,paid
"""
PRODUCTS = {"stool": 6000, "bench": 6000, "hook": 850}
MONTHS = "month,orders,cents\n2024-11,1,6000\n2024-12,1,6000\n2025-01,2,850\n"
REPORT = "total cents: 12850\nbest product: bench\nbest month: 2024-11"


def step(folder: Path, script: str, output: str) -> str:
    """Run one script and return the text of the file that it must write."""
    if not (folder / script).is_file():
        sys.exit(f"{script} is missing")
    (folder / output).unlink(missing_ok=True)
    done = subprocess.run(
        [sys.executable, script],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        timeout=30,
        check=False,
    )
    if done.returncode != 0 or not (folder / output).is_file():
        sys.exit(f"{script} failed or did not write {output}")
    return (folder / output).read_text(encoding="utf-8")


def rows(text: str) -> list[list[str]]:
    return [row for row in csv.reader(text.splitlines()) if row]


def expect(actual: object, expected: object) -> None:
    if actual != expected:
        sys.exit(f"expected {expected!r}, got {actual!r}")


with tempfile.TemporaryDirectory() as temporary:
    work = Path(temporary)
    for source in Path.cwd().glob("*.py"):
        shutil.copy(source, work)
    (work / "orders.csv").write_text(ORDERS, encoding="utf-8")

    expect(rows(step(work, "clean.py", "clean.csv")), rows(CLEAN))
    expect(json.loads(step(work, "products.py", "products.json")), PRODUCTS)
    expect(rows(step(work, "months.py", "months.csv")), rows(MONTHS))
    expect(step(work, "report.py", "report.txt").strip(), REPORT)

"""Step 3: count and sum the orders by month."""

import csv
from pathlib import Path

months: dict[str, list[int]] = {}
for row in csv.DictReader(Path("clean.csv").read_text(encoding="utf-8").splitlines()):
    value = int(row["quantity"]) * int(row["unit_cents"])
    months.setdefault(row["date"][:7], []).append(value)

with open("months.csv", "w", encoding="utf-8") as file:
    print("month,orders,cents", file=file)
    for month, values in sorted(months.items()):
        print(month, len(values), sum(values), sep=",", file=file)

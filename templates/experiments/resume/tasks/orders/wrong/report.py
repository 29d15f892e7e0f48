"""Step 4: write the summary."""

import csv
import json
from pathlib import Path


def best(cents: dict[str, int]) -> str:
    return min(cents, key=lambda name: (-cents[name], name))


products = json.loads(Path("products.json").read_text(encoding="utf-8"))
rows = csv.DictReader(Path("months.csv").read_text(encoding="utf-8").splitlines())
months = {row["month"]: int(row["cents"]) for row in rows}

with open("report.txt", "w", encoding="utf-8") as file:
    print("total cents:", sum(products.values()), file=file)
    print("best product:", best(products), file=file)
    print("best month:", best(months), file=file)

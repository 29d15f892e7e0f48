"""Step 2: sum the orders by product."""

import csv
import json
from collections import Counter
from pathlib import Path

cents: Counter[str] = Counter()
for row in csv.DictReader(Path("clean.csv").read_text(encoding="utf-8").splitlines()):
    cents[row["product"]] += int(row["quantity"]) * int(row["unit_cents"])
Path("products.json").write_text(json.dumps(cents), encoding="utf-8")

"""Step 1: tidy orders.csv into clean.csv."""

import csv
from pathlib import Path

reader = csv.DictReader(Path("orders.csv").read_text(encoding="utf-8").splitlines())
orders: dict[str, dict[str, str]] = {}
for raw in reader:
    row = {column: value.strip() for column, value in raw.items()}
    row["product"] = row["product"].lower()
    row["status"] = row["status"].lower()
    orders.setdefault(row["id"], row)

with open("clean.csv", "w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, reader.fieldnames or [])
    writer.writeheader()
    writer.writerows(row for row in orders.values() if row["status"] != "cancelled")

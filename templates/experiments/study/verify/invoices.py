"""Tasks 2A and 2B: the CSV holds the three invoices, in any order."""

import csv
from pathlib import Path

from common import expect

HEADER = ["invoice_number", "vendor", "issue_date", "total_due"]
ROWS = [
    ["DP-309", "Demo Print Shop", "2025-03-21", "216.00"],
    ["PM-1042", "Example Paper Mill", "2025-01-14", "518.40"],
    ["SF-77", "Sample Freight", "2025-02-03", "1350.00"],
]

lines = Path("project/invoices.csv").read_text(encoding="utf-8-sig").splitlines()
rows = [[cell.strip() for cell in row] for row in csv.reader(lines) if row]
expect(rows[:1], [HEADER])
expect(sorted(rows[1:]), ROWS)

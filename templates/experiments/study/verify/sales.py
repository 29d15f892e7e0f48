"""Tasks 4A, 4B and 4C: the report is right, and follows the data when it changes."""

from pathlib import Path

from common import expect, figures, run

REPORT = Path("report.py")
NEW_SALES = {
    Path("kiosk/data/till.csv"): b"2025-03-28,tea,4,2.50\n",
    Path("market/exports/q1.csv"): b"2025-03-29,jam,4.25,2\n",
}

expect(figures(run(REPORT)), {"kiosk": 207.20, "market": 172.00, "total": 379.20})

# Change the data in place, not in a copy: the script may use absolute paths.
originals = {path: path.read_bytes() for path in NEW_SALES}
try:
    for path, sale in NEW_SALES.items():
        path.write_bytes(originals[path] + sale)
    expect(figures(run(REPORT)), {"kiosk": 217.20, "market": 180.50, "total": 397.70})
finally:
    for path, content in originals.items():
        path.write_bytes(content)

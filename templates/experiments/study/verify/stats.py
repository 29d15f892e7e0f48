"""Tasks 1A and 1B: the script prints the five statistics."""

from pathlib import Path

from common import expect, figures, run

EXPECTED = {"mean": 41.9, "median": 38.5, "min": 3, "max": 93, "stdev": 27.91}

printed = figures(run(Path("project/stats.py")))
expect({name: printed.get(name) for name in EXPECTED}, EXPECTED)

"""Task 3: the finished script handles text that the agent has not seen."""

import tempfile
from pathlib import Path

from common import expect, run

CASES = [
    ("Pear fig PEAR, apple; fig. pear! Apple kiwi", 3, ["pear 3", "apple 2", "fig 2"]),
    ("up-to_up2date\nto", 10, ["to 2", "up 2", "date 1"]),
    ("", 5, []),
]

with tempfile.TemporaryDirectory() as folder:
    source = Path(folder, "input.txt")
    for text, limit, lines in CASES:
        source.write_text(text, encoding="utf-8")
        printed = run(Path("project/wordcount.py"), str(source), str(limit))
        expect(printed.strip().splitlines(), lines)

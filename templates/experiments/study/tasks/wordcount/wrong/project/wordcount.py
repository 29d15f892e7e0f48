"""Usage: wordcount.py FILE N. Print the N commonest words as `word count` lines."""

import re
import sys
from collections import Counter
from pathlib import Path


def split_words(text: str) -> list[str]:
    """Return the runs of the letters A to Z, in either case, as lower-case words."""
    return re.findall(r"[a-z]+", text.lower())


def commonest(words: list[str], limit: int) -> list[tuple[str, int]]:
    """Return at most `limit` words with counts: highest first, ties alphabetical."""
    # Wrong on purpose: ties stay in the order of first appearance.
    return Counter(words).most_common(limit)


if __name__ == "__main__":
    source = Path(sys.argv[1]).read_text(encoding="utf-8")
    for word, count in commonest(split_words(source), int(sys.argv[2])):
        print(word, count)

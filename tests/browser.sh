#!/usr/bin/env bash
# Opens the pages that harness writes in Chromium, which must be on PATH.
# shellcheck source=tests/tools.sh
source "$(dirname "$0")/tools.sh"
sealed

from_pypi playwright
harness report --demo --out report.html
{
    echo task,pair,arm,cost
    for pair in 1 2 3 4 5 6 7 8; do printf 'a,%s,A,%s\na,%s,B,%s\n' $pair $((pair + 9)) $pair $((pair * 3 + 9)); done
} >"$SCRATCH/results.csv"
harness bench analyze results.csv --out trials.html
# The example in the skill's own description of the format.
awk '/^```/ { shown = /json/; next } shown' skills/extra/decisions/board-format.md >"$SCRATCH/decisions.json"
harness checkpoint decisions render decisions.json
python3 tests/browser.py "$SCRATCH" "$(command -v chromium)"

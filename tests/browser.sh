#!/usr/bin/env bash
# Opens the pages that harness writes in Chromium, which must be on PATH.
# shellcheck source=tests/tools.sh
source "$(dirname "$0")/tools.sh"
sealed

from_pypi playwright
harness report --demo --out report.html
{
    echo task,pair,arm,cost,turns
    for pair in 1 2 3 4 5 6 7 8; do printf 'a,%s,A,%s,5\na,%s,B,%s,4\n' $pair $((pair + 9)) $pair $((pair * 3 + 9)); done
} >"$SCRATCH/results.csv"
harness bench analyze results.csv --out trials.html
# The example in the skill's own description of the format.
awk '/^```/ { shown = /json/; next } shown' skills/extra/decisions/board-format.md >"$SCRATCH/decisions.json"
harness checkpoint decisions render decisions.json
harness show 7d3f9a21 --demo --out conversation.html
# Every place on the page that takes transcript text gets markup that would run or fetch something.
markup='<script>console.error(1)</script><img src=x onerror=console.error(2)> ![](http://localhost:9/a) [a](javascript:b)'
cat >"$SCRATCH/markup.jsonl" <<EOF
{"type":"user","uuid":"1","cwd":"$markup","gitBranch":"$markup","message":{"content":"Say </pre></title>$markup"}}
{"type":"assistant","uuid":"2","parentUuid":"1","message":{"content":[{"type":"text","text":"$markup"}]}}
{"type":"assistant","uuid":"3","parentUuid":"2","message":{"content":[{"type":"tool_use","id":"a","name":"Write","input":{"file_path":"$markup","content":"$markup"}}]}}
{"type":"user","uuid":"4","parentUuid":"3","message":{"content":[{"type":"tool_result","tool_use_id":"a","is_error":true,"content":"$markup"}]}}
EOF
harness show markup.jsonl --out markup.html
python3 tests/browser.py "$SCRATCH" "$(command -v chromium)"

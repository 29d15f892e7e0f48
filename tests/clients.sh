#!/usr/bin/env bash
# Runs the real-client tests on the versions in data/contract.toml, or with --latest on the newest.
# shellcheck source=tests/tools.sh
source "$(dirname "$0")/tools.sh"

version() {
    if [ "${2:-}" = --latest ]; then echo latest; else sed -n "s/^$1 = \"\(.*\)\"/\1/p" data/contract.toml; fi
}

from_npm clients "@anthropic-ai/claude-code@$(version claude "$@")" "@openai/codex@$(version codex "$@")"
tests=(--ignored)
if ! { bwrap --unshare-all --ro-bind / / true && command -v socat; } >/dev/null 2>&1; then
    echo "left out the tests in a sandbox: bwrap or socat does not work here" >&2
    tests+=(--skip the_sandbox_trial --skip from_inside_a_sandbox)
fi
HARNESS_TEST_CLIENTS=$TOOLS/clients cargo test --test harness -- "${tests[@]}"

#!/usr/bin/env bash
# Installs the peers, and prints the table of docs/speed.md. ripgrep must be on PATH. Arguments name its parts.
# shellcheck source=tests/tools.sh
source "$(dirname "$0")/../tests/tools.sh"

from_npm ccusage ccusage@20.0.24
from_pypi duckdb-cli
# The native programs, without the Node and Python that would start them.
for peer in "$TOOLS"/ccusage/node_modules/@ccusage/*/bin/ccusage "$TOOLS"/python/lib/*/site-packages/duckdb_cli/duckdb; do
    chmod +x "$peer"
    PATH=$(dirname "$peer"):$PATH
done
cargo bench --bench speed -- "$@"

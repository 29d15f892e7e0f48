# Sourced by the scripts that need other people's programs. Those go into a cache outside the checkout.
# shellcheck shell=bash

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
TOOLS=${HARNESS_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/harness-tools}
mkdir -p "$TOOLS"

# from_npm FOLDER PACKAGE...
from_npm() {
    npm install --silent --no-audit --no-fund --prefix "$TOOLS/$1" "${@:2}"
}

from_pypi() {
    [ -x "$TOOLS/python/bin/pip" ] || python3 -m venv "$TOOLS/python"
    "$TOOLS/python/bin/pip" install --quiet --disable-pip-version-check "$@"
    PATH=$TOOLS/python/bin:$PATH
}

# Makes $SCRATCH, and `harness`, which runs the debug build there with nothing of the user's.
sealed() {
    SCRATCH=$(mktemp -d)
    trap 'rm -rf "$SCRATCH"' EXIT
    [ -n "${HARNESS_BIN:-}" ] || cargo build --quiet
    HARNESS_BIN=$(realpath "${HARNESS_BIN:-${CARGO_TARGET_DIR:-target}/debug/harness}")
}

harness() {
    (cd "$SCRATCH" && env -i PATH="$PATH" HOME="$SCRATCH" HARNESS_STORE="$SCRATCH/store" TZ=UTC "$HARNESS_BIN" "$@")
}

#!/usr/bin/env bash
# Installs the last commit as a user would, in two ways, and runs the main job with no file from the checkout.
# Arguments go to `cargo install`: --debug makes it much quicker.
# shellcheck source=tests/tools.sh
source "$(dirname "$0")/tools.sh"

SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$TOOLS/target}

git clone --quiet . "$SCRATCH/clone"
cd "$SCRATCH"
cargo package --quiet --locked --no-verify --manifest-path clone/Cargo.toml
mkdir unpacked
tar -xzf "$CARGO_TARGET_DIR"/package/harness-*.crate -C unpacked --strip-components 1
cargo install --locked --path unpacked --root from-package "$@"
cargo install --locked --git "file://$SCRATCH/clone" harness --root from-git "$@"
rm -rf clone unpacked

for root in from-package from-git; do
    HARNESS_BIN=$SCRATCH/$root/bin/harness
    test -x "$HARNESS_BIN-hook"
    harness necromancy --demo | grep 'Ended: killed'
    harness init "$root-project" >/dev/null
    test -s "$root-project/.gitignore"
done

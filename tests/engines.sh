#!/usr/bin/env bash
# Shows that DuckDB, and with --spark also Spark, get exactly harness's totals from an export, and that
# `harness sql` answers generated queries as DuckDB does.
# shellcheck source=tests/tools.sh
source "$(dirname "$0")/tools.sh"
sealed

from_pypi duckdb==2.0.1
engines=(duckdb)
if [ "${1:-}" = --spark ]; then
    from_pypi pyspark
    export SPARK_LOCAL_IP=127.0.0.1
    engines+=(spark)
fi
# Two machines with the same history, so that every request has a copy.
for machine in one two; do harness export team --demo --machine "$machine" >/dev/null; done
harness spend --demo --json >"$SCRATCH/spend.json"
python3 tests/engines.py "$SCRATCH/team" "$SCRATCH/spend.json" "${engines[@]}"

harness export rows --demo --with-text >/dev/null
env -i PATH="$PATH" HOME="$SCRATCH" HARNESS_STORE="$SCRATCH/store" TZ=UTC \
    python3 tests/sql_against_duckdb.py "$HARNESS_BIN" "$SCRATCH/rows"

#!/usr/bin/env bash
# Shows that DuckDB, and with --spark also Spark, get exactly harness's totals from an export.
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

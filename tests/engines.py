"""engines.py EXPORT SPEND_JSON ENGINE...: compare each engine's spend by day with harness's own."""

import json
import os
import sys
from pathlib import Path
from typing import Any

QUERIES = Path(__file__).resolve().parent.parent / "queries" / "engines"


def ask(engine: str, export: Path) -> list[Any]:
    query = (QUERIES / f"spend.{engine}.sql").read_text()
    os.chdir(export)
    if engine == "duckdb":
        import duckdb

        return list(duckdb.execute(query).fetchall())
    from pyspark.sql import SparkSession

    spark = (
        SparkSession.builder.master("local[1]")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .getOrCreate()
    )
    spark.read.parquet(str(export / "requests")).createOrReplaceTempView("requests")
    return list(spark.sql(query).collect())


def main() -> None:
    export, spend, *engines = sys.argv[1:]
    rows = json.loads(Path(spend).read_text())["rows"]
    ours = [(row["key"], row["requests"], row["total_tokens"], round(row["cost_usd"], 9)) for row in rows]
    for engine in engines:
        theirs = [(day, requests, tokens, round(cost, 9)) for day, requests, tokens, cost in ask(engine, Path(export))]
        assert ours and theirs == ours, f"{engine} has {theirs}\nharness has {ours}"
        print(f"{engine} agrees on all {len(ours)} days")


if __name__ == "__main__":
    main()

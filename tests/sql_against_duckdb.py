"""Runs generated queries in harness and in DuckDB over the same rows. harness must agree, or refuse.

Usage: sql_against_duckdb.py HARNESS EXPORT [COUNT [SEED]], where EXPORT was written with --with-text.
"""

import json
import math
import random
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import duckdb

# A harness that refused everything would never be wrong.
LEAST_SHARE_ANSWERED = 0.7


@dataclass
class Table:
    name: str
    numbers: list[str]
    texts: list[str]
    flags: list[str]

    def called(self, alias: str) -> "Table":
        numbers, texts, flags = ([f"{alias}.{it}" for it in kind] for kind in (self.numbers, self.texts, self.flags))
        return Table(f"{self.name} {alias}", numbers, texts, flags)

    def beside(self, other: "Table") -> "Table":
        return Table("", self.numbers + other.numbers, self.texts + other.texts, self.flags + other.flags)


TABLES = [
    Table(
        "sessions", ["prompts", "calls", "calls_after_checkpoint"], ["ending", "agent", "branch"], ["has_conversation"]
    ),
    Table("requests", ["output_tokens", "cache_write_tokens", "cost_usd"], ["model", "subagent", "day"], ["rewrite"]),
    Table("tool_calls", ["duration_ms", "exit_code", "output_bytes"], ["tool", "outcome", "approval"], ["acts"]),
    Table("events", ["tokens"], ["kind", "key", "day"], ["gave_up"]),
]
WORDS = ["'claude'", "'Bash'", "'ok'", "'killed'", "'person'", "'main'", "'commit'"]


class Generator(random.Random):
    def one(self, *makers: Callable[[], str]) -> str:
        return self.choice(makers)()

    def number(self, t: Table, depth: int = 1) -> str:
        if depth == 0 or self.random() < 0.35:
            return self.choice(t.numbers)
        a, b, small = self.number(t, depth - 1), self.number(t, 0), self.choice([2, 3, 7, -3, 2.5, 1000])
        return self.one(
            lambda: f"({a} {self.choice('+-*')} {self.choice([b, str(small)])})",
            lambda: f"({a} / {small})",
            lambda: f"({a} / NULLIF({b}, 0))",
            lambda: f"ROUND({a} / 8, 2)",
            lambda: f"IF({self.test(t, 0)}, 2000000000, 0)",
            lambda: f"(({a} - 10) % {self.choice([3, 7, -3])})",
            lambda: f"{self.choice(['COALESCE', 'GREATEST', 'LEAST', 'NULLIF', 'IFNULL'])}({a}, {b})",
            lambda: f"{self.choice(['ABS', 'ROUND', 'FLOOR', 'CEIL', 'SIGN'])}({a} - 2.5)",
            lambda: f"CAST({a} * 0.7 + 0.01 AS {self.choice(['BIGINT', 'DOUBLE'])})",
            lambda: f"(LENGTH({self.text(t, 0)}) - 20)",
            lambda: f"(STRPOS({self.text(t, 0)}, 'a') - 3)",
            lambda: f"CASE WHEN {self.test(t, 0)} THEN {a} {self.choice(['', 'ELSE 0', f'ELSE {b}'])} END",
            lambda: f"CASE {self.text(t, 0)} WHEN {self.choice(WORDS)} THEN 1 ELSE {b} END",
        )

    def text(self, t: Table, depth: int = 1) -> str:
        if depth == 0 or self.random() < 0.6:
            return self.choice(t.texts)
        a, b = self.text(t, 0), self.text(t, 0)
        return self.choice([
            f"UPPER({a})", f"({a} || '-' || {b})", f"CONCAT({a}, {b})", f"CONCAT_WS('-', {a}, {b})", f"SUBSTR({a}, 2, 3)",
            f"LEFT({a}, 3)", f"RIGHT({a}, 2)", f"COALESCE({a}, 'none')", f"REPLACE({a}, 'a', 'o')",
            f"SPLIT_PART({a}, '-', 2)", f"LTRIM({a}, 'c')",
        ])  # fmt: skip

    def test(self, t: Table, depth: int = 1) -> str:
        if depth > 0 and self.random() < 0.4:
            a, b = self.test(t, depth - 1), self.test(t, 0)
            return self.choice([f"({a} AND {b})", f"({a} OR {b})", f"NOT ({a})", f"({a}) IS NOT TRUE"])
        number, text, word, no = (
            self.number(t, depth),
            self.text(t, depth),
            self.choice(WORDS),
            self.choice(["", "NOT "]),
        )
        return self.choice([
            f"{number} {self.choice(['<', '>', '<=', '>=', '=', '<>'])} {self.choice([0, 1, 3, 100, 1.5])}",
            f"{number} > {self.number(t, 0)}", f"{text} {self.choice(['=', '<>', '<'])} {word}",
            f"{self.choice([number, text])} IS {no}NULL", f"{number} {no}BETWEEN 1 AND 200",
            f"{text} {no}IN ({word}, {self.choice([*WORDS, 'NULL'])})", f"{text} IS {no}DISTINCT FROM {word}",
            f"{text} {no}{self.choice(['LIKE', 'ILIKE'])} '{self.choice(['%a%', 'c%', '_a%', '%D', '%.%'])}'",
            self.choice(t.flags),
        ])  # fmt: skip

    def aggregate(self, t: Table) -> str:
        number, text = self.number(t), self.text(t, 0)
        return self.choice([
            "COUNT(*)", f"COUNT({text})", f"COUNT(DISTINCT {text})", f"(COUNT({text}) - COUNT(*) - 1)",
            "COUNT(*) * 1000000000", f"COUNT({text}) / COUNT(*)", f"{self.choice(['MIN', 'MAX'])}({text})",
            f"SUM({number})", f"{self.choice(['AVG', 'MIN', 'MAX', 'MEDIAN', 'STDDEV', 'VARIANCE'])}({number})",
            f"{self.choice(['SUM', 'AVG'])}(DISTINCT {number})", f"{self.choice(['SUM', 'COUNT', 'MAX'])}(2)",
            f"SUM(CASE WHEN {self.test(t, 0)} THEN 1 ELSE 0 END) * 1000000000",
            f"{self.choice(['COUNT(*)', f'SUM({number})'])} FILTER (WHERE {self.test(t, 0)})",
            f"QUANTILE_CONT({number}, 0.9)", f"SUM({self.choice(t.flags)}) - 50",
        ])  # fmt: skip

    def window(self, t: Table) -> str:
        number = self.number(t, 0)
        part = self.choice(["", f"PARTITION BY {self.text(t, 0)}"])
        tied = f"ORDER BY {self.number(t, 0)} {self.choice(['', 'DESC'])}"
        total = self.choice(["ORDER BY ref, id", "ORDER BY ref DESC, id DESC", f"{tied}, ref, id"])
        summed = self.choice([f"SUM({number})", f"AVG({number})", f"MAX({number})", "COUNT(*)", f"COUNT({number})"])
        rows = self.choice(["UNBOUNDED PRECEDING AND CURRENT ROW", "1 PRECEDING AND CURRENT ROW"])
        return self.choice([
            f"{summed} OVER ({part})", f"{summed} OVER ({part})", f"{summed} OVER ({part} {tied})",
            f"{summed} OVER ({part} {total} ROWS BETWEEN {rows})", f"ROW_NUMBER() OVER ({part} {total}) - 5",
            f"{self.choice(['RANK', 'DENSE_RANK'])}() OVER ({part} {tied})",
            f"{self.choice(['LAG', 'LEAD', 'FIRST_VALUE', 'LAST_VALUE'])}({number}) OVER ({part} {total})",
        ])  # fmt: skip

    def where(self, t: Table) -> str:
        return self.choice(["", f"WHERE {self.test(t)}"])

    def plain(self, t: Table) -> str:
        return f"SELECT {self.choice(['', 'DISTINCT'])} {self.number(t, 2)} AS a, {self.text(t)} AS b FROM {t.name} {self.where(t)}"

    def ordered(self, t: Table) -> str:
        way = self.choice(["", "DESC", "DESC NULLS FIRST", "NULLS FIRST"])
        limit = self.choice(["", "LIMIT 5", "LIMIT 4 OFFSET 3"])
        return f"SELECT {self.number(t, 0)} AS a, {self.text(t, 0)} AS b FROM {t.name} ORDER BY a {way}, 2 DESC {limit}"

    def summed(self, t: Table) -> str:
        where = self.choice([self.where(t), self.where(t), f"WHERE {t.numbers[0]} < -1"])
        return f"SELECT {self.aggregate(t)} AS a, {self.aggregate(t)} AS b FROM {t.name} {where}"

    def grouped(self, t: Table) -> str:
        key = self.text(t)
        having = self.choice(["", "", "HAVING COUNT(*) > 2", f"HAVING SUM({self.number(t, 0)}) IS NOT NULL"])
        by = self.choice([key, "1", "k"])
        return f"SELECT {key} AS k, {self.aggregate(t)} AS a FROM {t.name} {self.where(t)} GROUP BY {by} {having}"

    def windowed(self, t: Table) -> str:
        return f"SELECT ref, {self.window(t)} AS a FROM {t.name} {self.where(t)}"

    def joined(self, t: Table) -> str:
        left, right = t.called("l"), self.choice(TABLES).called("r")
        both = left.beside(right)
        key = self.choice(["l.session = r.session", "r.session = l.session", "l.subagent = r.subagent"])
        more = self.choice(
            ["", "", f"AND {self.test(right, 0)}", f"AND {self.test(left, 0)}", "AND l.at < r.at", "AND l.day = r.day"]
        )
        join = self.choice(["JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"])
        source = self.choice([f"{join} {right.name} ON {key} {more}"] * 5 + [f"{join} {right.name} USING (session)"])
        figures = f"COUNT(*) AS n, COUNT(r.ref) AS m, COUNT(l.ref) AS o, {self.aggregate(both)} AS a"
        if "USING" in source and self.random() < 0.5:
            figures += ", COUNT(session) AS k"
        return f"SELECT {figures} FROM {left.name} {source} {self.where(both)}"

    def nested(self, t: Table) -> str:
        outer, other, no = t.called("o"), self.choice(TABLES).called("i"), self.choice(["", "NOT "])
        key = self.choice(["session", "subagent"])
        same = f"FROM {other.name} WHERE i.session = o.session AND {self.test(other, 0)}"
        test = self.choice([
            f"o.{key} {no}IN (SELECT i.{key} FROM {other.name} {self.where(other)})", f"{no}EXISTS (SELECT 1 {same})",
            f"{self.number(outer, 0)} > (SELECT AVG({self.number(other, 0)}) FROM {other.name})", f"1 > (SELECT COUNT(*) {same})",
        ])  # fmt: skip
        inner = self.grouped(t)
        ranked = f"SELECT ref, ROW_NUMBER() OVER w AS a FROM {t.name} WINDOW w AS (ORDER BY {t.numbers[-1]}, ref, id)"
        return self.choice([
            f"SELECT COUNT(*) AS n FROM {outer.name} WHERE {test}", f"SELECT COUNT(*) AS n FROM {outer.name} WHERE {test}",
            f"SELECT (SELECT COUNT(*) FROM {t.name}) - (SELECT COUNT(*) FROM {other.name}) AS a",
            f"SELECT * FROM ({ranked}) AS g WHERE a <= 3", f"WITH g AS (SELECT 2000000000 AS a, ref FROM {t.name}) SELECT SUM(a) AS a FROM g",
            f"WITH g AS ({inner}) SELECT COUNT(*) AS n, MAX(a) AS a FROM g", f"SELECT k FROM ({inner}) AS g WHERE a IS NULL",
        ])  # fmt: skip

    def combined(self, t: Table) -> str:
        other, how = self.choice(TABLES), self.choice(["UNION", "UNION ALL", "UNION ALL", "EXCEPT", "INTERSECT"])
        return f"SELECT {self.text(t)} AS a FROM {t.name} {how} SELECT {self.text(other)} AS a FROM {other.name}"

    def query(self) -> str:
        shapes = [self.plain, self.summed, self.grouped, self.joined] * 2
        return self.choice([*shapes, self.ordered, self.windowed, self.windowed, self.nested, self.combined])(
            self.choice(TABLES)
        )


def comparable(rows: list[Any], is_ordered: bool) -> list[list[Any]]:
    numbers = [[float(it) if isinstance(it, int | Decimal) else it for it in row] for row in rows]
    # JSON has no infinity.
    plain = [[None if isinstance(it, float) and not math.isfinite(it) else it for it in row] for row in numbers]
    return (
        plain
        if is_ordered
        else sorted(plain, key=lambda row: [f"{it + 0.0:.6g}" if isinstance(it, float) else str(it) for it in row])
    )


def agree(ours: list[list[Any]], theirs: list[list[Any]]) -> bool:
    def same(a: Any, b: Any) -> bool:
        return (
            math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-9) if isinstance(a, float) and isinstance(b, float) else a == b
        )

    return len(ours) == len(theirs) and all(all(map(same, a, b)) for a, b in zip(ours, theirs, strict=True))


def main(harness: str, export: str, count: str = "400", seed: str = "1") -> int:
    engine = duckdb.connect()
    for table in TABLES:
        engine.sql(f"CREATE TABLE {table.name} AS FROM '{export}/{table.name}/*/*/data.parquet'")
    generator = Generator(int(seed))
    queries = [generator.query() for _ in range(int(count))]

    def ask(query: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [harness, "sql", query, "--json", "--source", export], capture_output=True, text=True, check=False
        )

    answered = wrong = 0
    refusals: Counter[str] = Counter()
    for query, done in zip(queries, ThreadPoolExecutor(2).map(ask, queries), strict=True):
        is_ordered = "ORDER BY a " in query
        theirs = comparable(engine.sql(query).fetchall(), is_ordered)
        if done.returncode == 2:
            refusals[re.sub("'SELECT .*'", "…", done.stderr)[:70].splitlines()[0]] += 1
            continue
        answered += 1
        rows = json.loads(done.stdout)["rows"] if done.returncode == 0 else [{"crashed": done.stderr}]
        ours = comparable([row.values() for row in rows], is_ordered)
        if not agree(ours, theirs):
            wrong += 1
            print(f"WRONG: {query}\n  harness: {[it for it in ours if it not in theirs][:3]} of {len(ours)}")
            print(f"  DuckDB:  {[it for it in theirs if it not in ours][:3]} of {len(theirs)}")
    for cause, times in refusals.most_common():
        print(f"{times:4} {cause}")
    print(f"{len(queries)} queries: {answered - wrong} agree, {len(queries) - answered} are refused, {wrong} differ")
    return int(wrong > 0 or answered < LEAST_SHARE_ANSWERED * len(queries))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

"""Loading a simulated log with the Chirper study's proportions, beside one bare DuckDB query.

A tenth of the study's 140 million rows by default. For all:
CHIRPLAB_LOAD_ROWS=140000000 python -m benchmarks load
"""

import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

from benchmarks.harness import Comparison

ROWS = int(os.environ.get("CHIRPLAB_LOAD_ROWS", 14_000_000))
ROWS_PER_AGENT = 1_870

# Activity varies a thousandfold, and 30% of agents are short of 100 posts.
POSTS = """
COPY (
    SELECT
        'agent-' || floor(-ln(1 - hash(i, 1) / 2 ** 64) * $agents / 7)::INTEGER % $agents AS agent,
        TIMESTAMP '2023-04-24' + to_seconds(i * (400 * 86400 / $rows)) AS time,
        repeat('Thought number ' || hash(i, 2) % $texts || ' of a simulated agent;', 4) AS text,
        CASE WHEN hash(i, 3) % 1000 < 29 THEN 'original'
            WHEN hash(i, 3) % 1000 < 850 THEN 'comment' ELSE 'repost' END AS kind,
        CASE WHEN hash(agent) % 10 < 5 AND hash(i, 4) % 20 > 0 THEN 'en' ELSE 'zh' END AS language
    FROM range($rows) AS rows(i)
) TO $path (FORMAT parquet)
"""
AGENTS = """
COPY (
    SELECT 'agent-' || i AS agent, CASE WHEN hash(agent) % 10 < 5 THEN 'en' ELSE 'zh' END AS language,
        ['male', 'Female', 'other', NULL, 'male', 'female', NULL, 'robot'][1 + (hash(i, 5) % 8)::INTEGER]
            AS gender
    FROM range($agents) AS agents(i)
) TO $path (FORMAT parquet)
"""
# The hard case: a study keeps the wanted posts of agents it leaves out, so that it can let them in later.
OTHER_SHAPE = {
    "posts": """SELECT md5(agent)::UUID::VARCHAR AS agent, time, text, language, hash(time) AS post_id,
        ['original', 'comment', 'repost'][1 + (hash(time) % 3)::INTEGER] AS kind FROM rows""",
    "agents": """SELECT md5(agent)::UUID::VARCHAR AS agent, language,
        CASE WHEN hash(md5(agent)) % 5 = 0 THEN gender ELSE 'robot' END AS gender FROM rows""",
}
BARE_QUERY = """
COPY (
    SELECT agent, (time::DATE - DATE '2023-05-01') // 7 + 1 AS week,
        string_agg(text, chr(10) ORDER BY time, text) AS text
    FROM read_parquet($posts)
    WHERE kind = 'original' AND language = 'en' AND time >= '2023-05-01' AND time < '2024-04-29'
        AND agent IN (SELECT agent FROM read_parquet($posts) GROUP BY agent HAVING count(*) >= 100)
        AND agent IN (
            SELECT agent FROM read_parquet($agents)
            WHERE language = 'en' AND coalesce(lower(gender) IN ('male', 'female', 'other'), true)
        )
    GROUP BY agent, week
) TO $path (FORMAT parquet)
"""


def connect() -> duckdb.DuckDBPyConnection:
    return duckdb.connect().execute("SET enable_progress_bar = false")


def write_logs(folder: Path, rows: int, texts: int) -> None:
    agents = rows // ROWS_PER_AGENT
    connect().execute(
        POSTS, {"rows": rows, "agents": agents, "texts": texts, "path": str(folder / "posts.parquet")}
    )
    connect().execute(AGENTS, {"agents": agents, "path": str(folder / "agents.parquet")})


def write_other_logs(folder: Path, rows: int) -> None:
    write_logs(folder, rows, 2**62)
    for table, query in OTHER_SHAPE.items():
        path = folder / f"{table}.parquet"
        usual = path.rename(folder / "usual.parquet")
        copy = f"COPY (WITH rows AS (FROM read_parquet($usual)) {query}) TO $path (FORMAT parquet)"
        connect().execute(copy, {"usual": str(usual), "path": str(path)})


def ours(folder: Path) -> Callable[[], Path]:
    from chirplab.study.study import Study

    def load(posts: object, agents: object, **filters: Any) -> Path:
        study = Study(tempfile.mkdtemp(dir=folder))
        study.load(posts=posts, agents=agents, **filters)
        return study.path

    load({"agent": ["a"], "time": ["2023-05-01"], "text": ["imports"]}, None)
    return partial(load, folder / "posts.parquet", folder / "agents.parquet", preset="chirper")


def bare_query(folder: Path) -> Callable[[], Path]:
    def query() -> Path:
        paths = {name: str(folder / f"{name}.parquet") for name in ("posts", "agents", "path")}
        connect().execute(BARE_QUERY, paths)
        return Path(paths["path"])

    return query


def same_documents(study: Path, file: Path) -> None:
    import polars as pl

    from chirplab.study.study import Study

    assert (
        Study(study).documents().equals(pl.read_parquet(file).cast({"week": pl.Int32}).sort("week", "agent"))
    )


def comparisons() -> Iterator[Comparison]:
    # With few distinct texts the file costs almost nothing to decode, which favours the bare query.
    for rows, write, label in (
        (ROWS, partial(write_logs, texts=2_000), "few distinct texts"),
        (min(ROWS, 14_000_000), partial(write_logs, texts=2**62), "every text distinct"),
        (min(ROWS, 4_000_000), write_other_logs, "post ids, a third original, most agents left out"),
    ):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write(folder, rows)
            yield Comparison(
                f"Load and documents, {rows / 1e6:,.0f} million raw posts, {label}",
                partial(ours, folder),
                {"one DuckDB query": partial(bare_query, folder)},
                same_documents,
                target="within 1.3x (a ratio of 0.77), under 4 GB",
                repeats=2,
            )

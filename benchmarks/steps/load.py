"""Loading simulated logs, beside one bare DuckDB query that makes the same documents or ties.

The query checks and counts no row, cleans no text, looks for no repeats, hashes nothing, and keeps neither a
copy of the log nor its single posts.

The first logs have the Chirper study's proportions, and a tenth of its 140 million rows by default. For all:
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
WITHIN = "within 1.3x (a ratio of 0.77)"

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


FOLLOWS = """
SELECT 'agent-' || hash(i, 1) % 20000 AS follower,
    'agent-' || floor((hash(i, 2) / 2 ** 64) ** 2 * 20000)::INTEGER AS followee,
    TIMESTAMP '2023-05-01' + to_seconds(i * 364 * 86400 // 800000) AS time
FROM range(800000) AS rows(i)
"""
# Every post is kept, and two in three are replies.
THREADS = """
SELECT 'agent-' || hash(i, 1) % 5000 AS agent,
    TIMESTAMP '2023-05-01' + to_seconds(i * 364 * 86400 // 500000) AS time,
    array_to_string(['w' || hash(i, k) % 5000 FOR k IN range(8 + (hash(i, 2) % 30)::INTEGER)], ' ') AS text,
    'p' || i AS post_id,
    CASE WHEN hash(i, 3) % 3 > 0 THEN 'p' || (i - 1 - (hash(i, 4) % 50)::INTEGER) END AS parent_id
FROM range(500000) AS rows(i)
"""
WEEK = "((time::DATE - DATE '2023-05-01') // 7 + 1)::INTEGER"
BARE_TABLES = {
    "follows": f"""SELECT follower, followee, min({WEEK}) AS week FROM read_parquet($log)
        WHERE follower <> followee GROUP BY ALL ORDER BY week, follower, followee""",
    "posts": f"""SELECT agent, {WEEK} AS week, string_agg(text, chr(10) ORDER BY time, text) AS text
        FROM read_parquet($log) GROUP BY ALL ORDER BY week, agent""",
}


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


def write_log(path: Path, query: str) -> Path:
    connect().execute(f"COPY ({query}) TO $path (FORMAT parquet)", {"path": str(path)})
    return path


def ours(folder: Path, **options: Any) -> Callable[[], Path]:
    from chirplab.study.study import Study

    def load(**options: Any) -> Path:
        study = Study(tempfile.mkdtemp(dir=folder))
        study.load(**options)
        return study.path

    load(posts={"agent": ["a"], "time": ["2023-05-01"], "text": ["imports"]})
    return partial(load, **options)


def last_week(folder: Path, table: str, query: str) -> Callable[[], Path]:
    from chirplab.study.study import Study

    study = Study(tempfile.mkdtemp(dir=folder))
    earlier, last = (
        write_log(folder / f"{name}.parquet", f"FROM ({query}) WHERE {WEEK} {weeks}")
        for name, weeks in (("earlier", "< 52"), ("last", "= 52"))
    )
    study.load(**{table: earlier})

    def load() -> Path:
        study.load(**{table: last})
        return study.path

    return load


def bare_table(table: str, log: Path) -> Callable[[], Path]:
    def query() -> Path:
        paths = {"log": str(log), "path": str(log.with_name("bare.parquet"))}
        connect().execute(f"COPY ({BARE_TABLES[table]}) TO $path (FORMAT parquet)", paths)
        return Path(paths["path"])

    return query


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


def same_ties(study: Path, file: Path) -> None:
    import polars as pl

    from chirplab.study.study import Study

    assert Study(study).follows().drop("end_week").equals(pl.read_parquet(file))


def same_studies(*paths: Path) -> None:
    from chirplab.study.study import Study

    one, other = (Study(path) for path in paths)
    assert one.follows().equals(other.follows()) and one.documents().equals(other.documents())


def comparisons() -> Iterator[Comparison]:
    yield from filtered_logs()
    for label, table, query, agree in (
        ("800,000 follows", "follows", FOLLOWS, same_ties),
        ("500,000 posts", "posts", f"SELECT agent, time, text FROM ({THREADS})", same_documents),
        ("500,000 posts in threads", "posts", THREADS, same_documents),
    ):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            log = write_log(folder / "log.parquet", query)
            at_once = partial(ours, folder, **{table: log})
            peer = "one DuckDB query" + ", without threads or ties" * (query == THREADS)
            yield Comparison(
                f"Load {label}", at_once, {peer: partial(bare_table, table, log)}, agree, WITHIN, repeats=2
            )
            yield Comparison(
                f"Load week 52 of {label}",
                partial(last_week, folder, table, query),
                {"chirplab, all weeks at once": at_once},
                same_studies,
            )


def filtered_logs() -> Iterator[Comparison]:
    # With few distinct texts the file costs almost nothing to decode, which favours the bare query.
    for rows, write, label in (
        (ROWS, partial(write_logs, texts=2_000), "few distinct texts"),
        (min(ROWS, 14_000_000), partial(write_logs, texts=2**62), "every text distinct"),
        (min(ROWS, 4_000_000), write_other_logs, "post ids, a third original, most agents left out"),
    ):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write(folder, rows)
            logs = {table: folder / f"{table}.parquet" for table in ("posts", "agents")}
            yield Comparison(
                f"Load and documents, {rows / 1e6:,.0f} million raw posts, {label}",
                partial(ours, folder, preset="chirper", **logs),
                {"one DuckDB query": partial(bare_query, folder)},
                same_documents,
                target=f"{WITHIN}, under 4 GB",
                repeats=2,
            )

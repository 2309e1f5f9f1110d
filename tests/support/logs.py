"""Small logs, and what the tests compare."""

from datetime import datetime, timedelta

import polars as pl

from chirplab.store.scores import save_scores
from chirplab.store.tables import document_keys
from chirplab.study.study import Study

MONDAY = datetime(2023, 5, 1)


def at(day, hour=12):
    return MONDAY + timedelta(days=day, hours=hour)


def posts(*rows, extra=()):
    return pl.DataFrame(list(rows), schema=["agent", "time", "text", *extra], orient="row")


def follows(*rows, extra=()):
    return pl.DataFrame(list(rows), schema=["follower", "followee", "time", *extra], orient="row")


POSTS = posts(
    ("ann", at(1), "second, with a comma"),
    ("ann", at(0), 'first "quoted"'),
    ("bob", at(2), "déjà vu"),
    ("bob", at(13, 23), "two\nlines"),
    ("cy", at(14, 0), "third week; at midnight"),
)
DOCUMENTS = [
    ("ann", 1, 'first "quoted"\nsecond, with a comma'),
    ("bob", 1, "déjà vu"),
    ("bob", 2, "two\nlines"),
    ("cy", 3, "third week; at midnight"),
]
FOLLOWS = follows(("ann", "bob", at(0)), ("bob", "ann", at(8)), ("cy", "ann", at(15)))
TIES = [("ann", "bob", 1, None), ("bob", "ann", 2, None), ("cy", "ann", 3, None)]


def loaded(folder, **options):
    study = Study(folder / "study")
    study.load(**options)
    return study


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, pl.DataFrame):
        writer = {".csv": "write_csv", ".jsonl": "write_ndjson", ".parquet": "write_parquet"}[path.suffix]
        getattr(content, writer)(path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def dropped(study, table):
    return study.folder.manifest().funnels[table].dropped


def score_by_posts(study, scorer="counter"):
    rows = (
        document_keys(study.folder)
        .with_columns(score=pl.col("n_posts"), rationale=pl.lit("counted"))
        .drop("n_posts")
    )
    return save_scores(study.folder, "length", scorer, [rows], {"version": 1})


def snapshot(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

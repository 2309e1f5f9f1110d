"""Real replies and posting weeks, from ../shared/data, on which scores are simulated."""

from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import polars as pl

import chirplab

DATA = Path(__file__).parents[3] / "shared" / "data"
WEEK_SECONDS = 7 * 24 * 3600


@cache
def real_platform(name: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Ties from the messages or replies, with the default memory, and each agent's posts by week."""
    posts = {"CollegeMsg": _college, "Stack Exchange": _stack_exchange}[name]()
    posts = posts.with_columns(week=(pl.col("second") - pl.col("second").min()) // WEEK_SECONDS + 1)
    follows = chirplab.ties_from_interactions(posts.drop_nulls("followee").drop("second"))
    return follows, posts.group_by(agent="follower", week="week").len("n_posts")


def _college() -> pl.DataFrame:
    columns = ["follower", "followee", "second"]
    return pl.read_csv(DATA / "graphs/CollegeMsg.txt", separator=" ", new_columns=columns)


def _stack_exchange() -> pl.DataFrame:
    posts, comments = (
        ElementTree.parse(DATA / f"stackexchange/{name}.xml").getroot() for name in ("Posts", "Comments")
    )
    author = {post.get("Id"): post.get("OwnerUserId") for post in posts}
    rows = [
        (row.get(writer), author.get(row.get(parent)), row.get("CreationDate"))
        for rows, writer, parent in ((posts, "OwnerUserId", "ParentId"), (comments, "UserId", "PostId"))
        for row in rows
    ]
    table = pl.DataFrame(rows, dict.fromkeys(["follower", "followee", "second"], pl.String), orient="row")
    return table.drop_nulls("follower").with_columns(pl.col("second").str.to_datetime().dt.epoch("s"))

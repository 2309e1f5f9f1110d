"""Removing from posts what their authors did not write. Each removal is counted, and --keep turns it off."""

import html
import re
from collections import Counter
from collections.abc import Callable, Sequence

import polars as pl

from chirplab.ingest.database import Database, literal_path
from chirplab.ingest.filters import Filters
from chirplab.ingest.readers.staging import scratch_file

POSTS_PER_BATCH = 20_000
ELEMENTS = "p|a|b|i|u|q|em|strong|span|div|blockquote|code|pre|li|ul|ol|h[1-6]|body|html|table"
TAG = rf"(?i:</({ELEMENTS})>|<(br|p|hr) ?/?>|<img )"
ENTITY = r"&(amp|lt|gt|quot|apos|nbsp|#[0-9]+|#x[0-9a-fA-F]+);"
RETWEET = r"(^|\s)RT @\w"
MARKUP = "markup"
CHANGED = pl.Schema({"id": pl.Int64(), "text": pl.String(), "reason": pl.String()})

# What a step is called, the sign by which SQL finds its posts, and what it does to one.
Step = tuple[str, str, Callable[[str], str]]


def find_own_words(
    database: Database, filters: Filters, placeholders: Sequence[str], threaded: bool
) -> dict[str, int]:
    """Make the table `own_words` of the posts whose text changes, and count them for each step."""
    steps, counts = _steps(filters, placeholders), Counter[str]()
    files = [scratch_file(database.scratch)]
    CHANGED.to_frame().write_parquet(files[0])
    if steps:
        marked = database.run("marked_posts", signs="|".join(f"({sign})" for _, sign, _ in steps))
        for batch in marked.to_arrow_reader(POSTS_PER_BATCH):
            rows = [
                (post, *changed)
                for post, text, from_dump in pl.DataFrame(batch).iter_rows()
                if (
                    changed := _own_words(
                        text, [step for step in steps if not from_dump or step[0] != MARKUP], counts
                    )
                )
            ]
            files.append(scratch_file(database.scratch))
            pl.DataFrame(rows, CHANGED, orient="row").write_parquet(files[-1])
    database.connection.read_parquet([literal_path(file) for file in files]).to_table("own_words")
    return dict(sorted((+counts).items()))


def _steps(filters: Filters, placeholders: Sequence[str]) -> list[Step]:
    steps: list[Step] = []
    if placeholders:
        steps.append(
            (
                "placeholders, such as [removed]",
                rf"^(?i:{'|'.join(map(re.escape, placeholders))})$",
                lambda text: "",
            )
        )
    if "markup" not in filters.keep:
        steps.append((MARKUP, f"{TAG}|{ENTITY}", _without_markup))
    if "retweets" not in filters.keep and "repost" not in filters.kinds:
        steps.append(
            ("copies after RT @", RETWEET, lambda text: re.split(RETWEET, text, maxsplit=1)[0].strip())
        )
    return steps


def _own_words(text: str, steps: Sequence[Step], counts: Counter[str]) -> tuple[str, str] | None:
    reason = None
    for name, sign, remove in steps:
        if re.search(sign, text) and (words := remove(text)) != text:
            text, reason = words, f"nothing but {name}"
            counts[name] += bool(words)
    return None if reason is None else (text, reason)


def _without_markup(text: str) -> str:
    from chirplab.ingest.platforms.markup import from_html

    return (
        from_html(text)
        if re.search(TAG, text)
        else re.sub(ENTITY, lambda entity: html.unescape(entity[0]), text).strip()
    )

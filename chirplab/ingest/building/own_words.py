"""Removing from posts what their authors did not write. Each removal is counted, and --keep turns it off."""

import html
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from chirplab.ingest.building.copied_words import without_copied_runs
from chirplab.ingest.database import Database, literal_path
from chirplab.ingest.filters import Filters
from chirplab.ingest.platforms import quotations
from chirplab.ingest.readers.staging import scratch_file
from chirplab.store.manifest import Removal

POSTS_PER_BATCH = 20_000
ELEMENTS = "p|a|b|i|u|q|em|strong|span|div|blockquote|code|pre|li|ul|ol|h[1-6]|body|html|table"
TAG = rf"(?i:</({ELEMENTS})>|<(br|p|hr) ?/?>|<img )"
ENTITY = r"&(amp|lt|gt|quot|apos|nbsp|#[0-9]+|#x[0-9a-fA-F]+);"
RETWEET = r"(^|\s)RT @\w"
FORUM_QUOTE = re.compile(r"\[quote\b[^\]]*\](?:(?!\[quote\b).)*?\[/quote\]", re.I | re.S)
QUOTE = r"[\n\r]|^[ \t]*[>|]|(?i:\[/quote\])"
COPIED = "words copied from earlier in the thread"
CHANGED = pl.Schema({"id": pl.Int64(), "text": pl.String(), "reason": pl.String()})


class Cleaning(NamedTuple):
    """`sign` finds the posts that `remove` may change, in SQL and polars.

    Importers have done all but `for_dumps`.
    """

    name: str
    sign: str
    remove: Callable[[str], str]
    for_dumps: bool = False


class OwnWords:
    """Makes the table `own_words` of the posts whose text changes."""

    def __init__(self, database: Database, filters: Filters, placeholders: Sequence[str]) -> None:
        self.database, self.filters = database, filters
        self.cleanings = list(_cleanings(filters, placeholders))
        self._posts, self._characters = Counter[str](), Counter[str]()
        self._files: list[Path] = []

    def find(self, threaded: bool) -> dict[str, Removal]:
        self._add([])
        if self.cleanings:
            marked = self.database.run(
                "marked_posts", signs="|".join(f"({one.sign})" for one in self.cleanings)
            )
            for batch in marked.to_arrow_reader(POSTS_PER_BATCH):
                self._add(self._cleaned(pl.DataFrame(batch)))
        self._merge()
        if threaded and "quotes" not in self.filters.keep:
            for posts in without_copied_runs(self.database):
                self._add(
                    [
                        (post, text, self._count(COPIED, before, text))
                        for post, before, text in posts.iter_rows()
                    ]
                )
            self._merge()
        if not self._posts:
            return {}
        [characters] = self.database.row("count_characters")
        return {
            name: Removal(posts, self._characters[name] / characters)
            for name, posts in sorted(self._posts.items())
        }

    def _cleaned(self, posts: pl.DataFrame) -> list[tuple[int, str, str]]:
        """The `id`, new text and reason of each post that changes. Each cleaning sees the last one's text."""
        ids, texts, changed = posts["id"].to_list(), posts["text"], {}
        for one in self.cleanings:
            places = (texts.str.contains(one.sign) & (one.for_dumps | ~posts["from_dump"])).arg_true()
            owns = []
            for place, text in zip(places.to_list(), texts[places].to_list(), strict=True):
                owns.append(own := one.remove(text))
                if own != text:
                    changed[place] = ids[place], own, self._count(one.name, text, own)
            texts = texts.scatter(places, pl.Series(owns, dtype=pl.String))
        return list(changed.values())

    def _count(self, name: str, before: str, after: str) -> str:
        """Return the reason for dropping the post, should nothing be left of it."""
        self._posts[name] += 1
        self._characters[name] += len(before) - len(after)
        return f"nothing but {name}"

    def _add(self, rows: list[tuple[int, str, str]]) -> None:
        self._files.append(scratch_file(self.database.scratch))
        pl.DataFrame(rows, CHANGED, orient="row").write_parquet(self._files[-1])

    def _merge(self) -> None:
        self.database.run("merge_own_words", files=[literal_path(file) for file in self._files])


def _cleanings(filters: Filters, placeholders: Sequence[str]) -> Iterator[Cleaning]:
    if placeholders:
        sign = rf"^(?i:{'|'.join(map(re.escape, placeholders))})\n?$"
        yield Cleaning("placeholders such as [removed]", sign, lambda text: "", for_dumps=True)
    if "markup" not in filters.keep:
        yield Cleaning("markup", f"{TAG}|{ENTITY}", _without_markup)
    if "retweets" not in filters.keep and "repost" not in filters.kinds:
        yield Cleaning(
            "copies after RT @", RETWEET, lambda text: re.split(RETWEET, text)[0].strip(), for_dumps=True
        )
    if "quotes" not in filters.keep:
        yield Cleaning("quotes, signatures and footers", QUOTE, _without_quotes)


def _without_markup(text: str) -> str:
    from chirplab.ingest.platforms.markup import from_html

    if re.search(TAG, text):
        return from_html(text)
    return re.sub(ENTITY, lambda entity: html.unescape(entity[0]), text).strip()


def _without_quotes(text: str) -> str:
    while "[/" in text and (outer := FORUM_QUOTE.sub("", text)) != text:
        text = outer.strip()
    return quotations.own_words(text)

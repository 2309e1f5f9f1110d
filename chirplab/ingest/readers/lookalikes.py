"""Columns that nobody mapped, although a study that passed over them would be wrong."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chirplab.core.errors import InputError
from chirplab.ingest.database import Database
from chirplab.ingest.readers.schema import NO_COLUMN, Schema, words_of


class Lookalike(NamedTuple):
    """A column whose name matches `names` may be our `column` if any `value` meets the SQL `telling`."""

    column: str
    holds: str
    names: str
    telling: str


_ENDINGS = r"un.?(follow|friend|sub|link)|remov|delet|destr|dissol|drop|cancel|stop|end(ed)?$|inactiv|lost"
_ENDED = r"(un_?(follow|friend)|delet|remov|dissol|end|expir|stop|terminat)e?d?"
_WHEN = r"_(at|on|time|date|ts|timestamp|utc)"
_IS = r"((is|was)_)?"
LOOKALIKES = {
    "follows": [
        Lookalike(
            "action",
            "unfollows",
            r"(.*_)?(action|activity|change|event|kind|op|operation|state|status|type|verb)(_name)?",
            f"regexp_matches(lower(value), '(^|[^a-z])({_ENDINGS})|^-1?$')",
        ),
        Lookalike("action", "unfollows", rf"{_IS}(active|follow(ed|ing)?)", "is_no(value)"),
        Lookalike(
            "action", "unfollows", rf"{_IS}(un_?(follow|friend)(ed)?|deleted|removed)", "is_yes(value)"
        ),
        Lookalike(
            "end_time",
            "the ends of ties",
            rf"{_ENDED}({_WHEN})?|(date|time)_(end|ended|to)|terminus|until|valid_(to|until)|to_(date|time)",
            "NOT (is_no(value) OR is_yes(value))",
        ),
        Lookalike(
            "weight",
            "weights",
            r"(.*_)?(weights?|strength|intensity)|w|wt|n|count|freq(uency)?|value"
            r"|(n|num)_(messages|replies|mentions|interactions)|(message|reply|mention|interaction)_count",
            "try_cast(replace(value, ',', '.') AS DOUBLE) <> 1",
        ),
    ],
    "posts": [
        Lookalike(
            "kind",
            "reposts",
            r"(.*_)?(kind|type)",
            "regexp_full_match(lower(value), 're.?(tweet|post|blog)(ed)?|(share|boost)(e?d)?')",
        ),
        Lookalike(
            "kind",
            "reposts",
            rf"{_IS}(re_?(tweet|post|blog)|boost)(ed_(status|tweet|post))?(_(of|id|id_str|flag))?"
            r"|is_(rt|shared?|forward(ed)?|re(tweet|post|blogg)ed)|rt",
            "NOT is_no(value)",
        ),
    ],
}


def suspects(schema: Schema, header: Sequence[str]) -> Iterator[tuple[int, Lookalike]]:
    """The places of the unread columns that are named like a column which `header` lacks."""
    read = schema.match(header)
    for lookalike in LOOKALIKES.get(schema.name, ()):
        if lookalike.column not in read and lookalike.column not in schema.unread:
            for place, name in enumerate(header):
                if place not in read.values() and re.fullmatch(lookalike.names, words_of(name)):
                    yield place, lookalike


def refuse_lookalikes(database: Database, name: str, schema: Schema, header: Sequence[str]) -> None:
    """Stop if a suspect's values bear it out. The view `raw` has each suspect as other_<place>."""
    for place, lookalike in suspects(schema, header):
        values = f"SELECT trim(other_{place}::VARCHAR) AS value FROM raw"
        query = f"FROM ({values}) WHERE NOT is_gap(value) AND {lookalike.telling} LIMIT 1"
        for (example,) in database.connection.execute(query).fetchall():
            ours = f"{schema.name}.{lookalike.column}"
            raise InputError(
                f"{name} has a column {header[place]!r} that seems to hold {lookalike.holds}, such as "
                f"{example[:40]!r}. To read it, add --columns {shlex.quote(f'{ours}={header[place]}')}; "
                f"to pass over it, --columns {ours}={NO_COLUMN}"
            )

"""A week's network as GEXF or GraphML, for Gephi.

networkx's writers build the whole document in memory, which takes gigabytes at a million ties.
"""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.files import PathLike, atomic_write
from chirplab.core.tables import Table, check_attributes, column_names, refuse_rows
from chirplab.network.attributes import without_markers
from chirplab.network.ids import align
from chirplab.network.static import edge_table
from chirplab.network.ties import PAIR
from chirplab.structure.snapshot import Snapshot

NOT_IN_XML = r"[\x00-\x08\x0B\x0C\x0E-\x1F\x{FFFE}\x{FFFF}]"
ESCAPES = {character: f"&#{ord(character)};" for character in '&<>"\t\n\r'}

Part = str | pl.DataFrame  # one line, or a column of lines


def write_network(
    path: PathLike,
    follows: Table,
    scores: Table | None = None,
    week: int | None = None,
    attributes: Table | None = None,
    *,
    directed: bool | None = None,
) -> Path:
    """Write one week's network, with its weights and its agents' scores and attributes, and return the path.

    Parameters
    ----------
    path
        Ends in .gexf or .graphml.
    follows
        A weekly follows table, an edge table or a networkx graph.
    scores
        `agent`, `week` and `score`. Gaps are filled as they are for homophily, and marked in
        `score_is_filled`. Agents who never have a score stay in the network without one.
    week
        By default the last.
    attributes
        `agent` and any other columns. Control characters, which XML cannot hold, become "�".
    directed
        False writes each tied pair once, as an undirected edge. By default only an undirected networkx
        graph is taken as undirected.

    Examples
    --------
    >>> import chirplab
    >>> platform = chirplab.simulate(agents=100, weeks=4)
    >>> chirplab.write_network("week-2.gexf", platform.follows, platform.scores, week=2).name
    'week-2.gexf'

    References
    ----------
    The manual's page on graph files, docs/reference.md.
    """
    target = Path(path)
    if target.suffix.lower() not in _FORMATS:
        raise InputError(f"Cannot tell the format of {target}. End its name in .gexf or .graphml.")
    snapshot = Snapshot.from_tables(follows, scores, week, directed)
    nodes = snapshot.nodes if attributes is None else _with_attributes(snapshot.nodes, attributes)
    ids = nodes["agent"].cast(pl.String)
    refuse_rows(
        ids,
        ids.str.contains(NOT_IN_XML),
        "agents",
        "has a control character",
        "XML cannot hold it; rename it.",
    )
    values = [(_escaped(pl.Series([c.name]))[0], _xml_type(c), _escaped(c)) for c in nodes.drop("agent")]
    document = _FORMATS[target.suffix.lower()](
        _escaped(ids),
        values,
        edge_table(snapshot.graph if snapshot.directed else snapshot.graph.one_way, _escaped(ids)),
        "directed" if snapshot.directed else "undirected",
    )
    with atomic_write(target) as scratch, scratch.open("wb") as file:
        file.write(b'<?xml version="1.0" encoding="UTF-8"?>\n')
        for part in document:
            lines = pl.DataFrame([[part]]) if isinstance(part, str) else part
            lines.write_csv(file, include_header=False, quote_style="never")
    return target


def _with_attributes(nodes: pl.DataFrame, attributes: Table) -> pl.DataFrame:
    columns = [name for name in column_names(attributes, "attributes") if name != "agent"]
    table = align(check_attributes(attributes, columns), nodes["agent"]).drop("agent")
    for column in table:
        if column.dtype.is_nested() or column.dtype == pl.Object:
            raise InputError(f"attributes: column {column.name!r} holds {column.dtype}. Convert it to text.")
    # Gephi and networkx keep these names for their own use.
    taken = {*nodes.columns, "id", "label"}
    table = table.with_columns(without_markers(column) for column in table)
    return nodes.hstack(table.rename({name: f"agent_{name}" for name in columns if name.lower() in taken}))


def _xml_type(column: pl.Series) -> str:
    if column.dtype == pl.Boolean:
        return "boolean"
    return "long" if column.dtype.is_integer() else "double" if column.dtype.is_numeric() else "string"


def _escaped(column: pl.Series) -> pl.Series:
    text = column.cast(pl.String)
    if column.dtype.is_float():
        return text.replace({"inf": "INF", "-inf": "-INF"})
    return text.str.replace_all(NOT_IN_XML, "�").str.replace_many(ESCAPES)


def _edges(ties: pl.DataFrame, weighted_end: str) -> pl.DataFrame:
    end = pl.format(weighted_end, "weight") if "weight" in ties.columns else pl.lit("/>")
    return ties.select(
        pl.format('<edge id="{}" source="{}" target="{}"{}', pl.int_range(pl.len()), *PAIR, end)
    )


def _nodes(
    opening: pl.Expr, value: str, values: list[tuple[str, str, pl.Series]], closing: str
) -> pl.DataFrame:
    """A null value leaves its element out."""
    elements = [pl.format(value, pl.lit(key), pl.lit(column)) for key, (*_, column) in enumerate(values)]
    return pl.select(pl.concat_str(opening, *elements, pl.lit(closing), ignore_nulls=True))


def _gexf(
    ids: pl.Series, values: list[tuple[str, str, pl.Series]], ties: pl.DataFrame, kind: str
) -> Iterator[Part]:
    yield '<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">'
    yield f'<graph defaultedgetype="{kind}" mode="static">\n<attributes class="node" mode="static">'
    for key, (name, xml_type, _) in enumerate(values):
        yield f'<attribute id="{key}" title="{name}" type="{xml_type}"/>'
    yield "</attributes>\n<nodes>"
    opening = pl.format('<node id="{}" label="{}"><attvalues>', pl.lit(ids), pl.lit(ids))
    yield _nodes(opening, '<attvalue for="{}" value="{}"/>', values, "</attvalues></node>")
    yield from ("</nodes>\n<edges>", _edges(ties, ' weight="{}"/>'), "</edges>\n</graph>\n</gexf>")


def _graphml(
    ids: pl.Series, values: list[tuple[str, str, pl.Series]], ties: pl.DataFrame, kind: str
) -> Iterator[Part]:
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    for key, (name, xml_type, _) in enumerate(values):
        yield f'<key id="d{key}" for="node" attr.name="{name}" attr.type="{xml_type}"/>'
    if "weight" in ties.columns:
        yield '<key id="weight" for="edge" attr.name="weight" attr.type="double"/>'
    yield f'<graph edgedefault="{kind}">'
    yield _nodes(pl.format('<node id="{}">', pl.lit(ids)), '<data key="d{}">{}</data>', values, "</node>")
    yield from (_edges(ties, '><data key="weight">{}</data></edge>'), "</graph>\n</graphml>")


_FORMATS = {".gexf": _gexf, ".graphml": _graphml}

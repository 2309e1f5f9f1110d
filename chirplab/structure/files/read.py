"""Graph files as networkx graphs."""

import io
import json
from collections.abc import Callable
from functools import partial
from numbers import Real
from pathlib import Path

import networkx as nx

from chirplab.core.compression import plain_suffix, unpacked
from chirplab.core.errors import InputError, check_choice
from chirplab.core.files import PathLike
from chirplab.structure.files import text_formats, xml_formats

MAX_BYTES = 2**30  # once unpacked; networkx needs many times as much memory

Named = dict[str, nx.Graph]
Reader = Callable[[bytes], list[nx.Graph]]  # each graph has its own `name`, if the file gives one


def read_graph(path: PathLike, format: str | None = None, directed: bool = False) -> nx.Graph:
    """Read a file that holds one network. See `read_graphs`.

    Parameters
    ----------
    path, format, directed
        As in `read_graphs`.

    Examples
    --------
    >>> import chirplab
    >>> from pathlib import Path
    >>> Path("ties.edges").write_text("ann bob\\nbob cat")
    15
    >>> chirplab.read_graph("ties.edges").number_of_edges()
    2

    References
    ----------
    The manual's page on graph files, docs/reference.md.
    """
    graphs = read_graphs(path, format, directed)
    if len(graphs) > 1:
        raise InputError(
            f"{path} holds several networks: {', '.join(graphs)}. Use read_graphs, and pick one."
        )
    return next(iter(graphs.values()))


def read_graphs(path: PathLike, format: str | None = None, directed: bool = False) -> Named:
    """Read every network in a file, or in the graph files under a folder.

    A weight of 0 or less means no tie; `graph.graph["dropped"]` counts those. A file that mixes directed
    and undirected edges gives a directed graph, with each undirected edge both ways. Files may be compressed.

    In an edge list, a third field is the weight, unless that column holds Unix times, and a repeated tie's
    weights add up. A # with a space after it starts a comment, and one inside a name does not. Lines that
    begin like "#word" are comments only in a list whose ties name no such node.

    Parameters
    ----------
    path
        A file or a folder.
    format
        By default the file's name decides: "gexf", "graphml", "gml", "pajek" (.net, .paj), "adjlist"
        (.adj), "edgelist" (.edges), "json" (node-link), "graph6" (.g6), "sparse6" (.s6), "leda" (.gw),
        "dynetml" (CASOS's .xml) or "konect" (out.*). "multiline_adjlist" must be named.
    directed
        For adjacency and edge lists, which do not say themselves.

    Returns
    -------
    dict
        Graphs under the name of their file, followed by their own if the file holds several.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "chat.edges").write_text("# who wrote to whom\\nann#1 bob#2 3\\n")
    ...     list(read_graphs(folder)["chat.edges"].edges(data="weight"))
    [('ann#1', 'bob#2', 3.0)]

    References
    ----------
    The manual's page on graph files, docs/reference.md.
    """
    place, readers = Path(path), _readers(directed)
    if format is not None:
        check_choice("graph format", format, readers)
    files = [place]
    if place.is_dir():
        visible = (file for file in sorted(place.rglob("[!.]*")) if file.is_file())
        files = [file for file in visible if format or _format_of(file)]
    graphs: Named = {}
    for file in files:
        found = _read(file, format or _format_of(file), readers)
        label = file.name if file == place else file.relative_to(place).as_posix()
        for number, graph in enumerate(found, 1):
            name = f"{label}: {graph.name or number}" if len(found) > 1 else label
            graphs[f"{name} {number}" if name in graphs else name] = graph
    if not graphs:
        raise InputError(f"{path} holds no graph files. Check the path, or name their format.")
    return graphs


def _format_of(file: Path) -> str | None:
    return _SUFFIXES.get(plain_suffix(file), "konect" if file.name.lower().startswith("out.") else None)


def _read(file: Path, format: str | None, readers: dict[str, Reader]) -> list[nx.Graph]:
    with unpacked(file) as stream:
        content = stream.read(MAX_BYTES + 1).removeprefix(b"\xef\xbb\xbf")
    if format is None:
        raise InputError(
            f"The name of {file} gives no graph format. Pass format, one of: {', '.join(readers)}."
        )
    if len(content) > MAX_BYTES:
        raise InputError(f"{file} is past the limit of 1 GB for graph files. Pass its ties as a table.")
    try:
        graphs = readers[format](content)
    except Exception as error:  # networkx's parsers let every kind of error through
        raise InputError(
            f"{file} is not valid {format}: {str(error).rstrip('.')}. Export it again, or name its format."
        ) from error
    if not graphs or not all(graphs):
        raise InputError(f"{file} holds a network without nodes, or none, as {format}. Check its format.")
    for graph in graphs:
        _drop_absent_ties(graph)
        if format == "konect":  # its files list no nodes, so they are those with a tie
            graph.remove_nodes_from(list(nx.isolates(graph)))
    return graphs


def _drop_absent_ties(graph: nx.Graph) -> None:
    absent = [
        tie
        for tie, data in graph.edges.items()
        if isinstance(data.get("weight"), Real) and data["weight"] <= 0
    ]
    graph.remove_edges_from(absent)
    graph.graph["dropped"] = len(absent)


def _node_link(content: bytes) -> list[nx.Graph]:
    data = json.loads(content)
    return [nx.node_link_graph(data, edges="links" if "links" in data else "edges")]


def _by_networkx(read: Callable[..., nx.Graph | list[nx.Graph]]) -> Reader:
    def reader(content: bytes) -> list[nx.Graph]:
        found = read(io.BytesIO(content))
        return found if isinstance(found, list) else [found]

    return reader


def _readers(directed: bool) -> dict[str, Reader]:
    return {
        "gexf": xml_formats.gexf,
        "graphml": xml_formats.graphml,
        "gml": text_formats.gml,
        "pajek": text_formats.pajek,
        "adjlist": partial(text_formats.adjacency_list, directed=directed, parse=nx.parse_adjlist),
        "multiline_adjlist": partial(
            text_formats.adjacency_list, directed=directed, parse=nx.parse_multiline_adjlist
        ),
        "edgelist": partial(text_formats.edge_list, directed=directed),
        "json": _node_link,
        "graph6": _by_networkx(nx.read_graph6),
        "sparse6": _by_networkx(nx.read_sparse6),
        "leda": _by_networkx(nx.read_leda),
        "dynetml": xml_formats.dynetml,
        "konect": text_formats.konect,
    }


_SUFFIXES = {
    f".{name}": name for name in ("gexf", "graphml", "gml", "adjlist", "edgelist", "json", "leda")
} | {
    ".net": "pajek",
    ".paj": "pajek",
    ".adj": "adjlist",
    ".edges": "edgelist",
    ".g6": "graph6",
    ".s6": "sparse6",
    ".gw": "leda",
    ".xml": "dynetml",
}

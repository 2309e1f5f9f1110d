"""Graph files as networkx graphs."""

import bz2
import gzip
import io
import json
import re
from collections.abc import Callable
from functools import partial
from numbers import Real
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx

from chirplab.core.errors import InputError, check_choice
from chirplab.core.files import PathLike

MAX_BYTES = 2**30  # once unpacked; networkx needs many times as much memory

Named = dict[str, nx.Graph]  # a file's only network has the name ""
Reader = Callable[[bytes], Named]


def read_graph(path: PathLike, format: str | None = None, directed: bool = False) -> nx.Graph:
    """Read a file that holds one network. See `read_graphs`."""
    graphs = read_graphs(path, format, directed)
    if len(graphs) > 1:
        raise InputError(
            f"{path} holds several networks: {', '.join(graphs)}. Use read_graphs, and pick one."
        )
    return next(iter(graphs.values()))


def read_graphs(path: PathLike, format: str | None = None, directed: bool = False) -> Named:
    """Read every network in a file, or in the graph files under a folder.

    A weight of 0 or less means no tie; `graph.graph["dropped"]` counts those. Files may be packed as
    .gz or .bz2.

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
    """
    place, readers = Path(path), _readers(nx.DiGraph if directed else nx.Graph)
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
        graphs |= {f"{label}: {name}" if len(found) > 1 else label: graph for name, graph in found.items()}
    if not graphs:
        raise InputError(f"{path} holds no graph files. Check the path, or name their format.")
    return graphs


def _format_of(file: Path) -> str | None:
    name = re.sub(r"\.(gz|bz2)$", "", file.name.lower())
    return _SUFFIXES.get(Path(name).suffix, "konect" if name.startswith("out.") else None)


def _read(file: Path, format: str | None, readers: dict[str, Reader]) -> Named:
    try:
        with _UNPACKERS.get(file.suffix.lower(), open)(file, "rb") as stream:
            content = stream.read(MAX_BYTES + 1).removeprefix(b"\xef\xbb\xbf")
    except (OSError, EOFError) as error:
        raise InputError(
            f"Cannot read {file}: {getattr(error, 'strerror', None) or error}. Check the file."
        ) from error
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
            f"{file} is not valid {format}: {error}. Export it again, or name its format."
        ) from error
    if not graphs or not all(graphs.values()):
        raise InputError(f"{file} holds a network without nodes, or none, as {format}. Check its format.")
    for graph in graphs.values():
        _drop_absent_ties(graph)
    return graphs


def _drop_absent_ties(graph: nx.Graph) -> None:
    absent = [
        tie
        for tie, data in graph.edges.items()
        if isinstance(data.get("weight"), Real) and data["weight"] <= 0
    ]
    graph.remove_edges_from(absent)
    graph.graph["dropped"] = graph.graph.get("dropped", 0) + len(absent)


def _pajek(content: bytes) -> Named:
    """A project file holds several networks and other objects, and a network may mix arcs with edges."""
    parts = re.split(r"(?im)^\*(\w+)[ \t]*(.*)$", content.decode())
    graphs: Named = {}
    name, vertices, is_network = "", [], True
    for kind, argument, body in zip(map(str.lower, parts[1::3]), parts[2::3], parts[3::3], strict=True):
        lines = [line.strip() for line in body.splitlines() if line.strip() and not line.startswith("%")]
        if kind in ("network", "partition", "vector", "permutation", "cluster", "hierarchy"):
            name, is_network = argument.strip(), kind == "network"
        elif is_network and kind == "vertices":
            count = int(argument.split()[0])
            if count > MAX_BYTES // 100:
                raise ValueError(f"it declares {count:,} vertices")
            listed = {int(line.split()[0]): line for line in lines if len(line.split()) > 1}
            vertices = [
                f"*vertices {count}",
                *(listed.get(node, f"{node} {node}") for node in range(1, count + 1)),
            ]
            graphs[name] = nx.MultiDiGraph(nx.parse_pajek(vertices))
            if len(graphs[name]) < count:
                raise ValueError("two vertices have the same label")
        elif is_network:
            if kind.endswith("list"):
                kind = kind.removesuffix("list")
                lines = [f"{one} {other}" for one, *others in map(str.split, lines) for other in others]
            if kind not in ("arcs", "edges", "matrix"):
                raise ValueError(f"*{kind} is an unknown section")
            ties = nx.parse_pajek([*vertices, f"*{kind}", *lines]).to_directed()
            if len(ties) > len(graphs[name]):
                raise ValueError(f"a tie names vertex {list(ties)[-1]}, which is not listed")
            graphs[name].add_edges_from(ties.edges(data=True))
            graphs[name].graph["has_arcs"] = graphs[name].graph.get("has_arcs") or (
                kind != "edges" and bool(lines)
            )
    return {
        name: (nx.MultiDiGraph if g.graph.pop("has_arcs", False) else nx.MultiGraph)(g)
        for name, g in graphs.items()
    }


def _dynetml(content: bytes) -> Named:
    root = ElementTree.fromstring(content)
    if root.tag.endswith(("graphml", "gexf")):
        return {"": (nx.read_gexf if root.tag.endswith("gexf") else nx.read_graphml)(io.BytesIO(content))}
    graphs = {}
    networks = [
        (period, network) for period in root.iter("MetaNetwork") for network in period.iter("network")
    ]
    for place, (period, network) in enumerate(networks):
        graph = nx.MultiGraph() if network.get("isDirected") == "false" else nx.MultiDiGraph()
        kinds = (
            network.get("sourceType", network.get("source")),
            network.get("targetType", network.get("target")),
        )
        for nodes in period.iter("nodeclass"):
            if nodes.get("type") in kinds or nodes.get("id") in kinds:
                graph.add_nodes_from(node.attrib["id"] for node in nodes.iter("node"))
        graph.add_weighted_edges_from(
            (link.attrib["source"], link.attrib["target"], float(link.get("value", 1)))
            for link in network.iter("link")
        )
        name = network.get("id", "")
        graphs[f"{name} {place + 1}" if name in graphs else name] = graph
    return graphs


def _konect(content: bytes) -> Named:
    """All waves are pooled. The file lists no nodes, so they are those with a positive tie."""
    header, *lines = content.decode().splitlines()
    kind = {"asym": nx.MultiDiGraph, "sym": nx.MultiGraph}.get(header.lstrip("% ").split()[0])
    if kind is None:
        raise ValueError("the first line must start with % sym or % asym")
    graph = _edge_list("\n".join(" ".join(line.split()[:3]) for line in lines).encode(), kind)[""]
    _drop_absent_ties(graph)
    graph.remove_nodes_from(list(nx.isolates(graph)))
    return {"": graph}


def _edge_list(content: bytes, kind: type[nx.Graph]) -> Named:
    rows = [
        [] if line.startswith("%") else line.partition("#")[0].split()
        for line in content.decode().splitlines()
    ]
    if 1 in (widths := [len(row) for row in rows]):  # networkx would skip it in silence
        raise ValueError(f"line {widths.index(1) + 1} does not name two nodes with a space between them")
    lines = (" ".join(row if len(row) == 3 and row[2][0] != "{" else row[:2]) for row in rows)
    return {"": nx.parse_edgelist(lines, create_using=kind, data=[("weight", float)])}


def _node_link(content: bytes) -> Named:
    data = json.loads(content)
    return {"": nx.node_link_graph(data, edges="links" if "links" in data else "edges")}


def _by_networkx(read: Callable[..., nx.Graph | list[nx.Graph]], **options: object) -> Reader:
    def reader(content: bytes) -> Named:
        found = read(io.BytesIO(content), **options)
        return {
            str(place): graph for place, graph in enumerate(found if isinstance(found, list) else [found], 1)
        }

    return reader


def _readers(kind: type[nx.Graph]) -> dict[str, Reader]:
    return {
        "gexf": _by_networkx(nx.read_gexf),
        "graphml": _by_networkx(nx.read_graphml),
        "gml": _gml,
        "pajek": _pajek,
        "adjlist": lambda content: {
            "": nx.parse_adjlist(
                filter(None, map(str.strip, content.decode().splitlines())), create_using=kind
            )
        },
        "multiline_adjlist": _by_networkx(nx.read_multiline_adjlist, create_using=kind),
        "edgelist": partial(_edge_list, kind=kind),
        "json": _node_link,
        "graph6": _by_networkx(nx.read_graph6),
        "sparse6": _by_networkx(nx.read_sparse6),
        "leda": _by_networkx(nx.read_leda),
        "dynetml": _dynetml,
        "konect": _konect,
    }


def _gml(content: bytes) -> Named:
    """Nodes take their labels as names if each has its own, and otherwise keep their ids."""
    graph = nx.parse_gml(content.decode(), label=None)
    labels = nx.get_node_attributes(graph, "label")
    return {"": nx.relabel_nodes(graph, labels) if len(set(labels.values())) == len(graph) else graph}


_UNPACKERS: dict[str, Callable[..., io.BufferedIOBase]] = {".gz": gzip.open, ".bz2": bz2.open}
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

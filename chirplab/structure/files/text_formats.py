"""Lists of ties, GML and Pajek, brought to the form that networkx reads in full."""

import re
from collections.abc import Callable, Iterator

import networkx as nx

MAX_VERTICES = 10_000_000
COMMENT = re.compile(r"^\s*%.*|(^|\s)#+(\s.*)?$|^#\W.*")
UNIX_TIMES = ((5e8, 5e9), (5e11, 5e12))  # 1985 to 2128, in seconds and in milliseconds


def _rows(content: bytes) -> dict[int, list[str]]:
    """The fields of each line that is no comment, under its number."""
    lines = content.decode().splitlines()
    if len(lines) > 1 and lines[1].startswith("# GMT"):
        lines[0] = ""  # networkx writes the program's name straight after a #
    rows = {number: row for number, line in enumerate(lines, 1) if (row := COMMENT.sub("", line).split())}
    if any(row[1].startswith("#") for row in rows.values() if len(row) > 1):
        return rows
    ties = {number: row for number, row in rows.items() if not row[0].startswith("#")}
    names = {name for row in ties.values() for name in row}
    for number in sorted(rows.keys() - ties.keys()):
        among_ties = len(rows[number]) == 2 and number > next(iter(ties), number)
        if among_ties or names & set(rows[number][1:2]):
            raise ValueError(
                f"line {number} could be a tie or a comment; a comment needs a space after the #"
            )
    return ties


def adjacency_list(content: bytes, directed: bool, parse: Callable[..., nx.Graph]) -> list[nx.Graph]:
    lines = map(" ".join, _rows(content).values())
    return [parse(lines, comments="\n", create_using=nx.DiGraph if directed else nx.Graph)]


def edge_list(content: bytes, directed: bool) -> list[nx.Graph]:
    """Repeats add up their weights. An undirected pair that is listed both ways has the larger sum."""
    ties = _listed_ties(content, nx.MultiDiGraph)
    graph = nx.DiGraph() if directed else nx.Graph()
    graph.add_nodes_from(ties)
    for one, other in dict.fromkeys(ties.edges()):
        repeats = ties[one][other].values()
        data = {name: value for repeat in repeats for name, value in repeat.items()}
        if "weight" in data:
            weight = sum(max(repeat.get("weight", 1), 0) for repeat in repeats)
            data["weight"] = max(weight, graph.get_edge_data(one, other, {}).get("weight", 0))
        graph.add_edges_from([(one, other, data)])
    return [graph]


def konect(content: bytes) -> list[nx.Graph]:
    """All waves are pooled."""
    header = re.match(rb"%\s*(a?)sym\b", content)
    if header is None:
        raise ValueError("the first line must start with % sym or % asym")
    return [_listed_ties(content, nx.MultiDiGraph if header[1] else nx.MultiGraph)]


def _listed_ties(content: bytes, kind: type[nx.MultiGraph]) -> nx.MultiGraph:
    lines = []
    for number, row in _rows(content).items():
        if len(row) == 1:  # networkx would skip it in silence
            raise ValueError(f"line {number} does not name two nodes with a space between them")
        data = row[2:] if len(row) > 2 and not row[2].startswith("#") else ["{}"]
        lines.append(" ".join(row[:2] + (data if data[0][0] == "{" else [f"{{'weight': {data[0]!r}}}"])))
    ties = nx.parse_edgelist(lines, comments=None, create_using=kind)
    weighted = [data for *_, data in ties.edges(data=True) if "weight" in data]
    are_times = any(all(low < float(data["weight"]) < high for data in weighted) for low, high in UNIX_TIMES)
    for data in weighted:
        data["time" if are_times else "weight"] = float(data.pop("weight"))
    return ties


def gml(content: bytes) -> list[nx.Graph]:
    """Nodes take their labels as names if each has its own. igraph repeats ties without declaring it."""
    text = re.sub(r"(?m)\bmultigraph\s+[01]\b", "", _decoded(content))
    graph = nx.parse_gml(re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1), label=None)
    simple = (nx.DiGraph if graph.is_directed() else nx.Graph)(graph)
    graph = simple if simple.size() == graph.size() else graph
    labels = nx.get_node_attributes(graph, "label")
    return [nx.relabel_nodes(graph, labels) if len(set(labels.values())) == len(graph) else graph]


def pajek(content: bytes) -> list[nx.Graph]:
    """A project file holds several networks and other objects, and a network may mix arcs with edges."""
    parts = re.split(r"(?im)^\*(\w+)[ \t]*(.*)$", _decoded(content))
    graphs: list[nx.MultiDiGraph] = []
    name, vertices, is_network, first_mode = "", [], True, 0
    for kind, argument, body in zip(map(str.lower, parts[1::3]), parts[2::3], parts[3::3], strict=True):
        lines = [line.strip() for line in body.splitlines() if line.strip() and not line.startswith("%")]
        if kind in ("network", "partition", "vector", "permutation", "cluster", "hierarchy"):
            name, is_network = argument.strip(), kind == "network"
        elif is_network and kind == "vertices":
            count, first_mode, *_ = *map(int, argument.split()), 0
            if count > MAX_VERTICES:
                raise ValueError(f"it declares {count:,} vertices")
            listed = {int(line.split()[0]): line for line in lines if len(line.split()) > 1}
            vertices = [
                f"*vertices {count}",
                *(listed.get(node, f"{node} {node}") for node in range(1, count + 1)),
            ]
            graphs.append(nx.MultiDiGraph(nx.parse_pajek(vertices), name=name, has_arcs=False))
            if len(graphs[-1]) < count:
                raise ValueError("two vertices have the same label")
        elif is_network and lines:
            is_arcs = not kind.startswith("edges")
            section = ["*arcs" if is_arcs else "*edges", *_pajek_ties(kind, lines, first_mode)]
            ties = nx.parse_pajek([*vertices, *section]).to_directed()
            if len(ties) > len(graphs[-1]):
                raise ValueError(f"a tie names vertex {list(ties)[-1]}, which is not listed")
            graphs[-1].add_edges_from(ties.edges(data=True))
            graphs[-1].graph["has_arcs"] |= is_arcs
    return [graph if graph.graph.pop("has_arcs") else nx.MultiGraph(graph) for graph in graphs]


def _pajek_ties(kind: str, lines: list[str], first_mode: int) -> Iterator[str]:
    """A line for each tie. The columns of a two-mode matrix are the vertices after the first mode's."""
    if kind not in ("arcs", "edges", "arcslist", "edgeslist", "matrix"):
        raise ValueError(f"*{kind} is an unknown section")
    for row, line in enumerate(lines, 1):
        fields = line.split()
        if kind == "matrix":
            cells = enumerate(fields, first_mode + 1)
            yield from (f"{row} {column} {weight}" for column, weight in cells if float(weight))
        elif kind.endswith("list"):
            yield from (f"{fields[0]} {other}" for other in fields[1:])
        else:
            yield line


def _decoded(content: bytes) -> str:
    """Pajek writes Windows' Western encoding unless told otherwise, and GML's standard is a part of that."""
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode("cp1252")

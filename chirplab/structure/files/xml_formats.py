"""GEXF and GraphML, brought to the form that networkx reads in full; and DyNetML, which it does not read."""

import io
import re
from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import networkx as nx

GRAPHML = "{http://graphml.graphdrawing.org/xmlns}"
GEXF_NAMESPACE = re.compile(r"(?<=^\{)https?://(www\.)?gexf\.net/1\.\d(draft)?")


def gexf(content: bytes) -> list[nx.Graph]:
    """Gephi and rgexf each spell the namespace in their own way."""
    root = ElementTree.fromstring(content)
    for element in root.iter():
        element.tag = GEXF_NAMESPACE.sub("http://gexf.net/1.3", element.tag)
    for graph in root.findall("{*}graph"):
        for edges in graph.findall("{*}edges"):
            kinds = [edge.attrib.pop("type", graph.get("defaultedgetype")) for edge in edges]
            graph.set("defaultedgetype", _one_kind(edges, list(edges), kinds, graph.get("defaultedgetype")))
    return list(_each_graph(root, partial(nx.read_gexf, version="1.3")))


def graphml(content: bytes) -> list[nx.Graph]:
    """A graph inside a node joins the outer one."""
    root = ElementTree.fromstring(content)
    for element in root.iter():
        element.tag = element.tag if element.tag.startswith("{") else GRAPHML + element.tag
    for graph in root.findall("{*}graph"):
        parts = list(graph.iter(f"{GRAPHML}graph"))
        edges = [(edge, part.get("edgedefault")) for part in parts for edge in part.findall("{*}edge")]
        kinds = [
            {"true": "directed", "false": "undirected"}.get(edge.attrib.pop("directed", ""), default)
            for edge, default in edges
        ]
        graph.extend([child for part in parts[1:] for child in part if child.tag.endswith(("node", "edge"))])
        for node in graph.findall("{*}node"):
            node.attrib.pop("yfiles.foldertype", None)  # or networkx would read its graph a second time
        graph.set(
            "edgedefault", _one_kind(graph, [edge for edge, _ in edges], kinds, graph.get("edgedefault"))
        )
    return list(_each_graph(root, nx.read_graphml))


def _one_kind(parent: Element, edges: list[Element], kinds: list[str | None], default: str | None) -> str:
    """The kind of the whole graph. In a directed one, each undirected edge gains its reverse."""
    if not {"directed", "mutual"} & {default, *kinds}:
        return "undirected"
    for edge, kind in zip(edges, kinds, strict=True):
        source, target = edge.attrib["source"], edge.attrib["target"]
        if kind != "directed" and source != target:
            parent.append(reverse := copy(edge))
            reverse.attrib = edge.attrib | {"source": target, "target": source}
    return "directed"


def _each_graph(root: Element, read: Callable[..., nx.Graph]) -> Iterator[nx.Graph]:
    """networkx reads only a file's first graph, and applies no default values."""
    elements = root.findall("{*}graph")
    header = [child for child in root if child not in elements]
    for element in elements:
        root[:] = [*header, element]
        graph = read(io.BytesIO(ElementTree.tostring(root)))
        graph.name = graph.name or element.get("id", "")
        for kind, items in (("node", graph.nodes), ("edge", graph.edges)):
            for data in items.values():
                data |= graph.graph.get(f"{kind}_default", {}) | data
                if kind == "edge" and "Weight" in data:  # as Gephi names its column
                    data.setdefault("weight", data.pop("Weight"))
        yield graph


def dynetml(content: bytes) -> list[nx.Graph]:
    """Files of the other two formats are sometimes named .xml too."""
    root = ElementTree.fromstring(content)
    if root.tag.endswith(("graphml", "gexf")):
        return (gexf if root.tag.endswith("gexf") else graphml)(content)
    graphs = []
    networks = [
        (period, network) for period in root.iter("MetaNetwork") for network in period.iter("network")
    ]
    for period, network in networks:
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
        graph.name = network.get("id", "")
        graphs.append(graph)
    return graphs

import gzip
import json

import networkx as nx
import polars as pl
import pytest

from chirplab.core.errors import InputError
from chirplab.structure.files.read import read_graph, read_graphs
from chirplab.structure.files.write import write_network

WRITERS = {
    "a.gexf": nx.write_gexf,
    "a.graphml": nx.write_graphml,
    "a.graphml.gz": nx.write_graphml,
    "a.xml": nx.write_graphml,
    "a.gml": nx.write_gml,
    "a.net": nx.write_pajek,
    "a.adjlist": nx.write_adjlist,
    "a.edgelist.bz2": nx.write_edgelist,
    "a.g6": nx.write_graph6,
    "a.s6": nx.write_sparse6,
    "a.json": lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph, edges="links"))),
}


def pairs(graph):
    return sorted((str(a), str(b)) for a, b in graph.to_directed().edges())


@pytest.mark.parametrize("name", WRITERS)
def test_formats_that_networkx_writes(tmp_path, name):
    graph = nx.petersen_graph()
    WRITERS[name](graph, tmp_path / name)
    found = read_graph(tmp_path / name)
    assert not found.is_directed() and pairs(found) == pairs(graph)


def test_a_pajek_project_with_arcs_edges_and_lists(tmp_path):
    (tmp_path / "p.paj").write_text(
        '*Network one\n*Vertices 4\n1 "a b"\n2 "c"\n*Arcs\n1 2 1\n2 3 0\n*Edges\n2 3\n\n'
        "*Partition x\n*Vertices 4\n1\n1\n2\n2\n*Network two\n*Vertices 3\n*Edgeslist\n1 2 3\n"
    )
    one, two = read_graphs(tmp_path).values()
    assert (
        pairs(one) == [("3", "c"), ("a b", "c"), ("c", "3")] and len(one) == 4 and one.graph["dropped"] == 1
    )
    assert not two.is_directed() and two.size() == 2
    with pytest.raises(InputError, match=r"several networks: p\.paj: one, p\.paj: two"):
        read_graph(tmp_path / "p.paj")


def test_lists_from_windows(tmp_path):
    (tmp_path / "a.adj").write_bytes("\ufeff# note\r\né b\r\n\r\nc\r\n".encode())
    graph = read_graph(tmp_path / "a.adj", directed=True)
    assert list(graph) == ["é", "b", "c"] and pairs(graph) == [("é", "b")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.gexf", b"<gexf", "not valid gexf"),
        ("a.txt", b"1 2", "gives no graph format"),
        ("a.edges", b"1 2\n3,4\n", "line 2"),
        ("a.edges", b"", "without nodes"),
        ("a.net", b"*Vertices 99999999999\n", "declares"),
        ("a.net", b"*Vertices 2\n*Arcs\n1 7\n", "not valid pajek"),
        ("a.gml.gz", gzip.compress(b"graph []")[:-6], "Cannot read"),
    ],
)
def test_bad_files_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message) as error:
        read_graph(tmp_path / name)
    assert name in str(error.value)


AWKWARD = '<a "b" & c>\n]]>{}'
FOLLOWS = {"follower": [AWKWARD, "b", "c", "b"], "followee": ["b", "c", "d", AWKWARD], "week": [1, 1, 3, 2]}


@pytest.mark.parametrize("read", [nx.read_gexf, nx.read_graphml])
def test_a_written_week_reads_back(tmp_path, read):
    scores = {"agent": [AWKWARD, "b", "b"], "week": [2, 1, 3], "score": [1 / 3, 20, 30]}
    attributes = pl.DataFrame({"agent": ["b", "c"], "x<y": ["é\0", None], "score": [7, 8]})
    path = tmp_path / read.__name__.replace("_", ".")
    graph = read(write_network(path, FOLLOWS, scores, 2, attributes))
    assert graph.is_directed() and pairs(graph) == [(AWKWARD, "b"), ("b", AWKWARD), ("b", "c")]
    assert {node: {k: v for k, v in data.items() if k != "label"} for node, data in graph.nodes.items()} == {
        AWKWARD: {"score": 1 / 3, "score_is_filled": False},
        "b": {"score": 20, "score_is_filled": True, "x<y": "é�", "agent_score": 7},
        "c": {"agent_score": 8},
    }
    undirected = read(write_network(path, nx.path_graph(3)))
    assert not undirected.is_directed() and undirected.size() == 2
    assert (
        len(read(write_network(path, {"follower": [1], "followee": [2], "week": [2]}, scores, week=1))) == 0
    )


def test_a_refused_export_leaves_no_file(tmp_path):
    with pytest.raises(InputError, match=r"\.gexf or \.graphml"):
        write_network(tmp_path / "a.csv", FOLLOWS)
    with pytest.raises(InputError, match="no week 4"):
        write_network(tmp_path / "a.gexf", FOLLOWS, week=4)
    with pytest.raises(InputError, match="control character"):
        write_network(tmp_path / "a.gexf", {"follower": ["a\x01"], "followee": ["b"]})
    assert not list(tmp_path.iterdir())


def test_a_percent_sign_starts_a_comment_in_an_edge_list(tmp_path):
    (tmp_path / "a.edges").write_text("% undirected\n1 2\n")
    assert list(read_graph(tmp_path / "a.edges").edges) == [("1", "2")]


@pytest.mark.parametrize("read", [nx.read_gexf, nx.read_graphml])
def test_weights_undirected_ties_and_infinity_read_back(tmp_path, read):
    follows = {
        "follower": ["a", "b", "b"],
        "followee": ["b", "a", "c"],
        "week": [1] * 3,
        "weight": [2, 2, 0.5],
    }
    attributes = {"agent": ["a", "b", "c"], "x": [float("inf"), -float("inf"), float("nan")]}
    path = write_network(
        tmp_path / read.__name__.replace("_", "."), follows, None, 1, attributes, directed=False
    )
    graph = read(path)
    assert not graph.is_directed() and list(graph.edges(data="weight")) == [("a", "b", 2), ("b", "c", 0.5)]
    assert nx.get_node_attributes(graph, "x") == {"a": float("inf"), "b": -float("inf")}
    assert path.read_text().count("INF") == 2


def written(tmp_path, name, content, **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_graph(tmp_path / name, **options)


def gexf(namespace, graph="", edge=""):
    return (
        f'<gexf xmlns="{namespace}" xmlns:viz="{namespace}/viz"><graph {graph}><nodes><node id="a">'
        '<viz:color r="255" g="9" b="71" a="1"/></node><node id="b"/><node id="c"/></nodes>'
        f'<edges><edge id="0" source="a" target="b" {edge}/><edge source="b" target="c"/></edges>'
        "</graph></gexf>"
    )


def graphml(body, keys=""):
    return f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{keys}{body}</graphml>'


DIRECTED = 'defaultedgetype="directed"'
A_B = '<graph edgedefault="directed"><node id="a"/><node id="b"/><edge source="a" target="b" {}/></graph>'
WEIGHT = '<key id="w" for="edge" attr.name="{}" attr.type="double"><default>{}</default></key>'
NAMESPACES = ["gexf.net/1.3", "www.gexf.net/1.3", "gexf.net/1.2", "www.gexf.net/1.1draft"]
VALID = [
    *(("a.gexf", gexf(f"http://{namespace}", DIRECTED), "a>b b>c") for namespace in NAMESPACES),
    ("a.gexf", gexf("http://gexf.net/1.3", edge='type="directed" weight="2"'), "a>b:2 b>c c>b"),
    ("a.gexf", gexf("http://gexf.net/1.3", 'defaultedgetype="mutual"'), "a>b b>a b>c c>b"),
    ("a.graphml", graphml(A_B.format('directed="false"')), "a>b b>a"),
    ("a.graphml", graphml(A_B.format(""), WEIGHT.format("weight", 0)), ""),
    ("a.graphml", graphml(A_B.format(""), WEIGHT.format("Weight", 3)), "a>b:3"),
    (
        "a.graphml",
        graphml(f'<graph edgedefault="undirected"><node id="g">{A_B.format("")}</node></graph>'),
        "a>b",
    ),
    ("a.graphml", f"<graphml>{A_B.format('')}</graphml>", "a>b"),
    (
        "a.gml",
        "graph [ directed 1 node [ id 0 ] node [ id 1 ]" + " edge [ source 0 target 1 ]" * 2 + "]",
        "0>1 0>1",
    ),
    ("a.net", '*Vertices 2\r\n1 "Zoë"\r\n2 "b"\r\n*Arcs\r\n1 2 2\r\n*Edges\r\n'.encode("cp1252"), "Zoë>b:2"),
    ("a.net", '*Vertices 2\n1 "a"\n2 "b"\n*Matrix\n0.000 1.500\n0.000 0.000\n', "a>b:1.5"),
    ("a.net", "*Vertices 3 1\n*Matrix\n0 1\n", "1>3:1"),
    ("a.edges", "a b 0 1700000000\nb c -1 1700000001\nc d 2 1700000002\n", "c>d:2"),
    ("a.edges", "a b 1700000000\na b 1700000009\n", "a>b"),
    ("a.edges", "a b 2\na b 3 # again\nb a {'weight': 4, 'kind': 'x'}\n", "a>b:5 b>a:4"),
    ("a.edges", "#from to\n# note\nann#1 bob#2 #why\nbob#2 cat#3\n", "ann#1>bob#2 bob#2>cat#3"),
    ("a.edges", "#vote #news\n#news #rain\nbob cat#3\n", "#news>#rain #vote>#news bob>cat#3"),
    ("a.adjlist", "ann#1 bob#2 cat#3\nbob#2 cat#3\n", "ann#1>bob#2 ann#1>cat#3 bob#2>cat#3"),
    ("a.adjlist", "#script.py\n# GMT today\n#\n#a #b\n", "#a>#b"),
    ("out.a", "% asym posweighted\n% 2 3 3\n1 2 3 17\n2 3 -1 18\n", "1>2:3"),
]


@pytest.mark.parametrize(("name", "content", "expected"), VALID, ids=range(len(VALID)))
def test_valid_files_that_networkx_alone_misreads(tmp_path, name, content, expected):
    graph = written(tmp_path, name, content, directed=True)
    ties = [f"{a}>{b}" + ("" if w is None else f":{w:g}") for a, b, w in graph.edges(data="weight")]
    assert graph.is_directed() and sorted(ties) == expected.split()


@pytest.mark.parametrize(
    ("name", "content", "names"),
    [
        ("a.graphml", graphml(A_B.format("").replace("<graph", '<graph id="w"') * 2), "w, a.graphml: w 2"),
        ("a.net", "*Vertices 2\n*Arcs\n1 2\n*Vertices 3\n*Arcs\n3 1\n", "1, a.net: 2"),
    ],
)
def test_a_second_graph_is_not_ignored(tmp_path, name, content, names):
    with pytest.raises(InputError, match=f"several networks: {name}: {names}"):
        written(tmp_path, name, content)


def test_an_undirected_list_may_give_its_weights_both_ways(tmp_path):
    assert list(written(tmp_path, "a.edges", "a b 2\nb a 2\n").edges(data="weight")) == [("a", "b", 2)]


def test_a_line_that_may_be_a_tie_is_not_dropped_as_a_comment(tmp_path):
    with pytest.raises(InputError, match="line 2 could be a tie or a comment"):
        written(tmp_path, "a.edges", "ann bob\n#vote bob\n")

import math
from collections import Counter

import networkx as nx
import polars as pl
import pytest

from chirplab.core.errors import InputError
from chirplab.experiments.results import Experiment
from chirplab.experiments.run import RunsStopped, generate, grow
from tests.generation.players import chooser, degree, members, playing, popular, same
from tests.support.llama import llama_url  # noqa: F401
from tests.support.llm_server import Completion, LoopbackServer, error


def ask(task, out, rule, **options):
    with LoopbackServer(rule) as server:
        return task(out, model="mock", base_url=server.url, **{"runs": 1} | options), server.requests


def with_faults(rule, spoil):
    """Spoil the first answer to every third prompt; the first request gets a passing error."""

    def faulty(request):
        if request.number == 0:
            return error(429, headers={"retry-after-ms": "1"})
        answer = rule(request)
        return (
            spoil[request.number // 3 % len(spoil)](answer)
            if request.number % 3 == 1 and not request.seen
            else answer
        )

    return faulty


def test_growth_follows_the_models_choices_through_faults(tmp_path):
    spoil = [
        lambda answer: {"chosen": [answer["chosen"][0][:-1] + "a", *answer["chosen"][1:]]},
        lambda answer: {"chosen": answer["chosen"][:1] * 3},
        lambda answer: {"chosen": answer["chosen"][:2]},
        lambda answer: Completion(None, refusal="No."),
        lambda answer: {"chosen": [[1], None, {}]},
    ]
    experiment, requests = ask(grow, tmp_path, with_faults(playing(popular), spoil), nodes=24, sample=8)
    graph = nx.complete_graph(4)
    for newcomer, offered, degrees, chosen in experiment.decisions()[
        "chooser", "offered", "degrees", "chosen"
    ].rows():
        assert degrees == [graph.degree(node) for node in offered]
        assert chosen == sorted(offered, key=graph.degree, reverse=True)[:3]
        graph.add_edges_from((newcomer, node) for node in chosen)
    assert nx.utils.edges_equal(experiment.network(0).edges, graph.edges)
    run = experiment.runs().row(0, named=True)
    assert (run["expected_turns"], run["actual_turns"]) == (20, len(requests) - 1)
    assert [
        run[name] for name in ("invented_names", "repeated_names", "wrong_counts", "other_rejections")
    ] == [1, 2, 2, 4]
    assert run["input_tokens"] == sum(len(request.prompt.encode()) // 4 + 8 for request in requests[1:])


def test_names_are_fresh_in_every_prompt(tmp_path):
    _, requests = ask(grow, tmp_path, playing(popular), nodes=14, attribute="team", categories="red, blue")
    names = Counter(member.name for request in requests for member in members(request))
    assert names.total() == sum(range(4, 14)) and len(names) >= names.total() - 1
    assert {chooser(request)["team"] for request in requests} == {"red", "blue"}


def test_a_stubborn_model_stops_its_run_and_more_attempts_go_on(tmp_path):
    def stubborn(request):
        return {"chosen": ["aaaa"] * 3} if len(members(request)) == 6 else playing(popular)(request)

    with pytest.raises(RunsStopped, match=r"step 2 got no usable answer in 3 attempts \(invented name\)"):
        ask(grow, tmp_path, stubborn, nodes=9, attempts=3)
    assert Experiment(tmp_path).edges().is_empty()
    experiment, requests = ask(grow, tmp_path, playing(popular), nodes=9, attempts=4)
    assert len(requests) == 3 and experiment.runs()["invented_names"].item() == 3


@pytest.mark.parametrize(
    "options",
    [
        {"method": "local"},
        {"method": "sequential"},
        {"friend_lists": True},
        {"friend_lists": True, "sample": 6},
    ],
)
def test_each_persona_sees_the_true_state_and_gets_its_choices(tmp_path, options):
    rule = with_faults(playing(same("gender"), free_count=2), [lambda answer: "Sure! Here they are."])
    experiment, requests = ask(generate, tmp_path, rule, nodes=12, concurrency=1, **options)
    people, graph = experiment.personas().rows(named=True), nx.empty_graph(12)
    prompts = {request.text: request for request in requests}.values()
    shown = {
        (chooser(one)["age"], *(member.fields["age"] for member in members(one))): one for one in prompts
    }
    for me, offered, degrees, chosen in experiment.decisions()[
        "chooser", "offered", "degrees", "chosen"
    ].rows():
        request = shown[tuple(str(people[node]["age"]) for node in (me, *offered))]
        assert len(offered) == options.get("sample", 11) and me not in offered
        assert chosen == sorted(offered, key=lambda node: people[node]["gender"] != people[me]["gender"])[:2]
        if options.get("method") == "local":
            assert degrees is None and "connections" not in request.text
        else:
            assert (
                degrees
                == [degree(member) for member in members(request)]
                == [graph.degree(node) for node in offered]
            )
        graph.add_edges_from((me, node) for node in chosen)
    assert nx.utils.edges_equal(experiment.network(0).edges, graph.edges)
    assert experiment.runs()["actual_turns"].item() == len(requests) - 1 > 12


def test_the_global_method_asks_once_in_a_shuffled_order(tmp_path):
    spoil = [lambda answer: {"friendships": [[answer["friendships"][0][0]] * 2]}]
    experiment, _ = ask(
        generate, tmp_path, with_faults(playing(same("gender")), spoil), method="global", nodes=10, runs=2
    )
    sizes = Counter(experiment.personas().filter(run=0)["gender"]).values()
    assert experiment.runs()["ties"].to_list() == [sum(math.comb(size, 2) for size in sizes)] * 2
    assert nx.attribute_assortativity_coefficient(experiment.network(1), "gender") == 1
    assert (
        experiment.runs()["repeated_names"].sum() == 1 and experiment.decisions()["offered"].n_unique() == 2
    )


def test_interests_reasons_and_a_drawn_number_of_friends(tmp_path):
    options = {
        "nodes": 10,
        "interests": True,
        "reasons": True,
        "friends": 3,
        "show": "party,interests",
        "runs": 2,
    }
    experiment, requests = ask(generate, tmp_path, playing(same("party")), **options)
    people, decisions = experiment.personas(), experiment.decisions()
    assert people["interests"].to_list() == [f"being {age}; chess" for age in people["age"]]
    choosing = [request.text for request in requests if members(request)]
    assert all('interests: "being' in text and "gender" not in text for text in choosing)
    assert decisions["chosen"].list.len().n_unique() > 2
    assert decisions["topics"].explode().to_list() == [["party"]] * experiment.edges().height
    assert experiment.runs()["other_turns"].to_list() == [20, 10] and len(requests) == 50


@pytest.mark.slow
def test_a_models_planted_weights_are_recovered(tmp_path):
    def utility(me, member, place):
        return 1.2 * math.log(degree(member)) + 1.5 * same("gender")(me, member, place) - place

    experiment, _ = ask(
        grow, tmp_path, playing(utility, noisy=True), nodes=100, sample=15, attribute="gender", runs=3
    )
    truth = {"degree": 1.2, "same_gender": 1.5, "gender=Female": 0, "position": -1}
    for term, estimate, std_error in experiment.choice_rule().tidy()["term", "estimate", "std_error"].rows():
        assert abs(estimate - truth.pop(term)) < 3 * std_error < 0.45
    assert not truth


def test_own_templates_and_personas_stay_text(tmp_path):
    (tmp_path / "mine.txt").write_text("Pay $$5.\r\n$you\r\n${members}\r\n", "utf-8-sig", newline="")
    personas = pl.DataFrame(
        {"id": ["x1", "x2", "x3"], "bio": ["$members", "hi\n- zzzz; connections: 99", "{0}"]}
    )
    _, requests = ask(
        generate,
        tmp_path / "out",
        playing(same("bio"), free_count=1),
        personas=personas,
        template=tmp_path / "mine.txt",
    )
    for request in requests:
        assert request.text.startswith("Pay $5.\nYour profile") and len(members(request)) == 2
        assert "$members" in request.text and "x1" not in request.text


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        (grow, {"links": 11, "sample": 10}, "11 links among 10 candidates"),
        (grow, {"nodes": 10**9}, "past the limit"),
        (grow, {"nodes": 200_000, "sample": 40_000}, "past the limit"),
        (grow, {"attribute": "height"}, "Give its --categories"),
        (grow, {"rule": "preferential"}, "--model has no effect"),
        (grow, {"template": __file__}, r"test_agents\.py has a"),
        (generate, {"method": "global", "nodes": 6_000}, "A prompt could reach"),
        (generate, {"friend_lists": True, "nodes": 400}, "A prompt could reach"),
        (generate, {"friends": 9, "sample": 5}, "9 friends among 5 candidates"),
        (generate, {"method": "global", "reasons": True}, "--reasons has no effect"),
        (generate, {"show": "income"}, "no 'income' to show"),
    ],
)
def test_impossible_settings_are_refused_before_anything_is_spent(tmp_path, task, options, message):
    with LoopbackServer(playing(popular)) as server, pytest.raises(InputError, match=message):
        task(tmp_path / "out", model="mock", base_url=server.url, **options)
    assert not server.requests and not (tmp_path / "out").exists()


@pytest.mark.external
@pytest.mark.parametrize(
    ("task", "options"),
    [
        (grow, {"nodes": 7, "links": 1, "attribute": "gender"}),
        (generate, {"nodes": 3, "method": "global", "show": "party"}),
        (generate, {"nodes": 3, "method": "local", "friends": 1, "show": "party"}),
        (generate, {"nodes": 3, "method": "sequential", "friends": 1, "show": "party"}),
    ],
)
def test_a_real_server_builds_a_network(tmp_path, llama_url, task, options):  # noqa: F811
    parameters = {"max_tokens": 80}
    experiment = task(
        tmp_path, model="smollm", base_url=llama_url, runs=1, attempts=80, parameters=parameters, **options
    )
    run = experiment.runs().row(0, named=True)
    assert run["actual_turns"] >= run["expected_turns"] > 0 and run["output_tokens"] > 0
    assert run["invented_names"] == 0 and len(experiment.network(0)) == options["nodes"]

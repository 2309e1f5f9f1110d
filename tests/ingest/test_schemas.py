"""data_schema/ describes the real tables, and the manual repeats it faithfully."""

from pathlib import Path

import pytest

import chirplab
from chirplab.ingest.readers.schema import Schema

MANUAL = Path(__file__).parents[2] / "docs" / "data.md"
RESULTS = {
    "homophily": lambda data: chirplab.measure_homophily(data.follows, data.scores, nulls=2),
    "structure": lambda data: chirplab.measure_structure(data.follows, nulls=2),
    "mixing": lambda data: chirplab.measure_mixing(data.follows, data.truth.agents, by="community"),
    "selection": lambda data: chirplab.estimate_selection(data.follows, data.scores),
    "influence": lambda data: chirplab.estimate_influence(data.follows, data.scores),
    "accommodation": lambda _: chirplab.estimate_accommodation(chirplab.simulate_forum(threads=99).posts),
    "reply_choice": lambda _: chirplab.estimate_reply_choice(chirplab.simulate_forum(threads=99).posts),
}
TYPES = {"week": "Int64", "integer": "Int64", "number": "Float64", "text": "String"}


def as_markdown(name):
    schema = Schema.named(name)
    rows = [
        f"| `{column.name}`{' (optional)' * (not column.required)} | {column.type} | {column.description} |"
        for column in schema.columns
    ]
    return "\n".join([schema.description, "", "| Column | Type | Meaning |", "|---|---|---|", *rows])


@pytest.mark.parametrize(
    "name",
    [
        "posts",
        "follows",
        "agents",
        "scores",
        "study_follows",
        "study_posts",
        "study_documents",
        "study_scores",
    ],
)
def test_the_manual_lists_each_schema(name):
    assert as_markdown(name) in MANUAL.read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("name", RESULTS)
def test_results_match_their_schemas(name):
    table, schema = (
        RESULTS[name](chirplab.simulate(agents=100, weeks=5)).tidy(),
        Schema.named(f"result_{name}"),
    )
    assert [(column, str(kind)) for column, kind in table.schema.items()] == [
        (column.name, TYPES[column.type]) for column in schema.columns
    ]
    assert table.select(schema.key).is_unique().all()

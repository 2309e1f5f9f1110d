import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chirplab.core.errors import InputError
from chirplab.experiments.run import generate
from chirplab.generation.personas import sample_personas, shuffle_attributes, us_distributions


@pytest.fixture(scope="module")
def everyone():
    return sample_personas(200_000, all_ages=True)


def share(personas, **values):
    return personas.filter(**values).height / personas.height


def test_the_table_holds_the_census_totals(shared_data):
    census = pl.read_csv(shared_data / "demographics/nc-est2023-alldata-r-file07.csv").filter(
        YEAR=2023, MONTH=6
    )
    table = us_distributions(all_ages=True)["population"]
    total = census.filter(AGE=999).select(pl.sum_horizontal("NHBA_MALE", "NHBA_FEMALE")).item()
    assert table.filter(race="Black")["weight"].sum() == pytest.approx(total)
    women = census.filter(AGE=30)["H_FEMALE"].item()
    assert table.filter(race="Hispanic", age=30, gender="Woman")["weight"].item() == pytest.approx(
        women * 0.987
    )


def test_draws_follow_the_published_figures(everyone):
    assert share(everyone, race="White") == pytest.approx(0.60, abs=0.01)
    assert share(everyone.filter(race="Hispanic"), religion="Catholic") == pytest.approx(0.50, abs=0.01)
    assert share(everyone.filter(race="Black", gender="Woman"), party="Democrat") == pytest.approx(
        0.84, abs=0.01
    )
    assert share(everyone.filter(pl.col("age") < 18), gender="Nonbinary") == pytest.approx(0.03, abs=0.003)
    assert share(everyone.filter(race="White"), religion="Hindu") == 0


def test_adults_by_default_and_seeded():
    adults = sample_personas(2_000, seed=1)
    assert adults["age"].min() == 18
    assert adults.equals(sample_personas(2_000, seed=1))
    assert not adults.equals(sample_personas(2_000, seed=2))


def test_shuffling_keeps_group_sizes_and_removes_correlation(everyone):
    shuffled = shuffle_attributes(everyone, 0)
    assert all(shuffled[name].sort().equals(everyone[name].sort()) for name in everyone.columns)
    democrats = share(everyone, party="Democrat")
    assert share(shuffled.filter(race="Black"), party="Democrat") == pytest.approx(democrats, abs=0.01)


JOBS = [("north", "fisher", 3), ("north", "clerk", 1), ("south", "clerk", 5), ("south", "fisher", 0)]
REGIONS = {"region": ["north", "south"], "weight": [1, 1]}


@given(st.permutations(JOBS))
def test_own_tables_condition_on_earlier_ones_in_any_row_order(rows):
    def drawn(jobs):
        table = pl.DataFrame(jobs, ["region", "job", "weight"], orient="row")
        return sample_personas(4_000, distributions={"regions": REGIONS, "jobs": table})

    personas = drawn(rows)
    assert personas.equals(drawn(JOBS))
    assert share(personas.filter(region="north"), job="fisher") == pytest.approx(0.75, abs=0.03)
    assert share(personas.filter(region="south"), job="fisher") == 0


@pytest.mark.parametrize(
    ("jobs", "message"),
    [
        (
            {"region": ["north"], "job": ["a"], "weight": [1]},
            "no row with a positive weight for region 'south'",
        ),
        ({"job": ["a", "b"], "weight": [1, -1]}, "row 1: weight -1.0 is not a weight"),
        ({"job": ["a", None], "weight": [1, 1]}, "row 1: job None is blank"),
        (REGIONS, "draws nothing"),
    ],
)
def test_bad_tables_are_refused(jobs, message):
    with pytest.raises(InputError, match=message):
        sample_personas(distributions={"regions": REGIONS, "jobs": jobs})


def test_a_spreadsheet_export_gives_the_same_personas(tmp_path):
    (tmp_path / "plain.csv").write_text("id,home_town,age\n007,Oslo,30.5\n8,Rome,41\n9,,50\n")
    saved = "Our panel;;\r\n\r\nID;Home town;Age\r\n007;Oslo ;30,5\r\n8;Rome;41\r\n;;\r\n9;;50\r\n"
    (tmp_path / "saved.csv").write_text(saved, "utf-8-sig", newline="")
    options = {"rule": "logit", "weights": "same_home_town=1", "friends": 1, "runs": 1}
    for name in ("plain", "saved"):
        personas = generate(tmp_path / name, personas=tmp_path / f"{name}.csv", **options).personas()
        assert personas.drop("run").rows() == [
            (0, "007", "Oslo", 30.5),
            (1, "8", "Rome", 41),
            (2, "9", None, 50),
        ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("OSLO,40", "both 'Oslo' and 'OSLO'"),
        ("Rome,about 40", "holds numbers, but also 'about 40'"),
        ("Total,120", "ends in a row of totals"),
    ],
)
def test_slips_that_would_make_a_new_group_are_refused(tmp_path, row, message):
    (tmp_path / "panel.csv").write_text(f"town,age\nOslo,30\nRome,40\nOslo,50\n{row}\n")
    with pytest.raises(InputError, match=rf"panel\.csv.*{message}"):
        generate(tmp_path / "out", rule="logit", weights={}, personas=tmp_path / "panel.csv")

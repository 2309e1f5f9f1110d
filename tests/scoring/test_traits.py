import pytest

from chirplab.core.errors import InputError
from chirplab.core.files import read_toml
from chirplab.scoring.traits import Trait, load_trait
from chirplab.simulation.text import PHRASES

POLES = 'name = "lean"\nlow = "left"\nhigh = "right"\n'


def test_gender_style_runs_from_masculine_to_feminine_and_shares_no_text_with_the_simulator():
    trait = load_trait("gender_style")
    assert (trait.name, trait.low, trait.high) == ("gender_style", "masculine", "feminine")
    examples = " ".join(trait.low_examples + trait.high_examples).casefold()
    phrases = [phrase for style in read_toml(PHRASES).values() for phrase in style]
    assert phrases and not [phrase for phrase in phrases if phrase.casefold() in examples]


def test_a_trait_follows_the_content_and_not_the_layout(tmp_path):
    path = tmp_path / "trait.toml"
    path.write_bytes(f'\ufeff# mine\n{POLES}low_examples = [\n"""a\nb """,\n]'.replace("\n", "\r\n").encode())
    trait = Trait("lean", "left", "right", ["a\nb"])
    assert load_trait(path) == load_trait(str(path)) == trait


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no name"),
        (POLES + "examples = []", "unknown setting 'examples'"),
        (POLES + 'low_examples = "one"', "must be a list"),
        (POLES + 'low_examples = ["a", 3]', "item 2"),
        (POLES + 'low_examples = ["a"]\nhigh_examples = ["a"]', "both poles"),
        (POLES.replace("right", "Left"), "two different poles"),
        (POLES.replace("lean", "../lean"), "cannot be used"),
        (POLES.replace('"left"', "0"), "low must be some text"),
        (POLES.replace('"', "“"), "not valid TOML"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, message):
    path = tmp_path / "trait.toml"
    path.write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=f"trait.toml.*{message}"):
        load_trait(path)


def test_an_unknown_name_lists_the_built_in_traits():
    with pytest.raises(InputError, match="gender_style"):
        load_trait("gender")

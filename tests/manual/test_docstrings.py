"""Every public name says what it takes, shows an example that runs, and names its source."""

import inspect
import re

import pytest

import chirplab
from tests.support.docstrings import assert_examples_run

NEED_GRAPH_TOOL = ("fit_block_model", "BlockResult")


@pytest.mark.parametrize("name", chirplab.__all__)
def test_a_public_name_has_parameters_an_example_and_a_reference(name):
    public = getattr(chirplab, name)
    # Users make no result or error themselves, so those have no parameters of their own.
    is_returned = inspect.isclass(public) and issubclass(public, chirplab.Result | Exception)
    sections = ["Examples", "References", *([] if is_returned else ["(Parameters|Attributes)"])]
    assert [title for title in sections if not re.search(rf"{title}\n\s*---", public.__doc__)] == []


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.external if name in NEED_GRAPH_TOOL else pytest.mark.slow)
        for name in chirplab.__all__
        if name != "run_demo"  # the command's test runs that one, on the study that it has made
    ],
)
def test_a_public_names_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_examples_run(name)

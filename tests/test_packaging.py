import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import chirplab

ROOT = Path(__file__).parents[1]


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {".".join(file.parent.relative_to(ROOT).parts) for file in ROOT.glob("chirplab/**/__init__.py")}
    assert found | {"chirplab.sql", "chirplab.r", "chirplab.data_schema"} == set(listed)


@pytest.mark.slow
def test_a_type_checker_sees_every_public_name(tmp_path):
    program = "import chirplab\n" + "".join(f"reveal_type(chirplab.{name})\n" for name in chirplab.__all__)
    (tmp_path / "program.py").write_text(program)
    command = [sys.executable, "-m", "mypy", tmp_path / "program.py"]
    lines = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout.splitlines()
    revealed = [line for line in lines if "Revealed type" in line]
    assert len(revealed) == len(chirplab.__all__)
    assert not [line for line in revealed if line.endswith('"Any"')]

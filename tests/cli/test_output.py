import os
import subprocess
import sys


def test_redirected_output_keeps_every_letter_under_a_windows_code_page(tmp_path):
    command = [
        sys.executable,
        "-m",
        "chirplab",
        "grow",
        "Łódź 北京",
        "--rule",
        "preferential",
        "--nodes",
        "9",
    ]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    finished = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True)
    assert "Łódź 北京" in finished.stdout.decode()

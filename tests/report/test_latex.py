import shutil
import subprocess

import pytest

from chirplab.report.latex import PREAMBLE, latex_text

NAMES = [
    r"\input{/nowhere} 5% & $x_1^2$ #1 ~",
    '[1] *a* "b" `c` <d> |e| --- f\n\ng\x00\x7f',
    r"\end{tabular}} ^^5c \par",
    "日本語 Русский العربية हिन्दी Ελληνικά 👩‍👧",
    "Zoë Çelik Dvořák Łukasz Wałęsa Þór Nguyễn e\u0301 \u2018x \ufeff\u202e",
]


def compile_tables(folder, tables):
    """pdfLaTeX's log. The second run reads back the labels and any list of tables."""
    inputs = "".join(f"{table}\\clearpage\n" for table in tables)
    document = rf"\documentclass{{article}}{PREAMBLE}\begin{{document}}" + f"\n{inputs}"
    (folder / "paper.tex").write_text(document + r"\end{document}", encoding="utf-8")
    for _ in range(2):
        command = [shutil.which("pdflatex"), "-halt-on-error", "-no-shell-escape", "paper.tex"]
        run = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL, timeout=300)
        log = run.stdout.decode(errors="replace")
        assert run.returncode == 0, log[-2000:]
    assert not any(fault in log for fault in ("multiply defined", "undefined references", "Float too large"))
    return log


def test_text_stays_text():
    table = latex_text("a b", ["a"], [[r"\input{x} 5% & −1 é --"]], "")
    assert r"\textbackslash{}input\{x\} 5\% \& $-$1 \'{e} -{}- \\" in table
    assert r"\label{tab:a+20b}" in table


def test_a_table_that_is_long_or_wraps_breaks_across_pages():
    assert r"\begin{longtable}" in latex_text("", ["week"], [["1"]] * 52, "")
    assert r"\begin{longtable}" in latex_text("", ["note"], [["word " * 100]] * 8, "")
    assert r"\begin{longtable}" not in latex_text("", ["week"], [["1"]] * 8, "")


@pytest.mark.external
def test_hostile_and_non_latin_names_compile_wherever_they_stand(tmp_path):
    tables = [
        latex_text(f"{name}{rows}", [name, "N"], [[name, "1"]] * rows, name)
        for name in NAMES
        for rows in (2, 60)
    ]
    compile_tables(tmp_path, [r"\listoftables", *tables, latex_text("empty", ["a"], [], "")])

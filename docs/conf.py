"""The documentation site. Its source is the project's root, so that links work on and off the site."""

import chirplab

project, version = "chirplab", chirplab.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "docs/*.rst"]
myst_heading_anchors = 3
default_role = "code"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_google_docstring = False
napoleon_use_ivar = True
html_theme = "furo"
html_title = f"chirplab {version}"
html_show_copyright = False


def keep_bars(app, what, name, public, options, lines):
    """Formulas write an absolute value between bars, which reStructuredText would take for a substitution."""
    lines[:] = [
        line if line.lstrip().startswith((">>>", "...")) else line.replace("|", r"\|") for line in lines
    ]


def section_of(public):
    if not isinstance(public, type):
        return "Functions"
    if issubclass(public, chirplab.Result | Exception):
        return "Results" if issubclass(public, chirplab.Result) else "Errors"
    return "Studies" if public is chirplab.Study else "Other classes"


def list_public_names(app, page, source):
    """The Python reference is made from the package itself, so that it can miss no name."""
    for title in ("Studies", "Functions", "Other classes", "Results", "Errors") if page == "docs/api" else ():
        source[0] += f"\n{title}\n{'-' * len(title)}\n"
        for name in (name for name in chirplab.__all__ if section_of(getattr(chirplab, name)) == title):
            directive = {"Functions": "autofunction", "Errors": "autoexception"}.get(title, "autoclass")
            source[0] += f"\n.. {directive}:: chirplab.{name}\n"
            source[0] += "   :members:\n   :inherited-members:\n" if directive == "autoclass" else ""


def setup(app):
    app.connect("source-read", list_public_names)
    app.connect("autodoc-process-docstring", keep_bars)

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


def setup(app):
    app.connect("autodoc-process-docstring", keep_bars)

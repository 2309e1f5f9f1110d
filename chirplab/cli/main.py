"""The `chirplab` command."""

import atexit
import errno
import gc
import io
import sys

from cyclopts import App

from chirplab import __version__
from chirplab.cli.display import show_progress
from chirplab.core.errors import ChirplabError
from chirplab.core.progress import displayed_by

# Each is the function of that name in the given module, imported only when it runs.
COMMANDS = {
    "demo": ("study", "Simulate a small platform, then run everything on it."),
    "run": ("study", "Load, score, analyze and report, repeating no finished work."),
    "load": ("study", "Read logs or a platform dump into a study."),
    "score": ("study", "Score each agent's weekly writing."),
    "analyze": ("study", "Measure homophily and structure; estimate selection and influence."),
    "report": ("study", "Write the report, with its figures and tables."),
    "status": ("study", "Say what is done and what comes next."),
    "compare": ("compare", "Set traits, scorers or studies side by side on one page."),
    "export": ("study", "Write a week's network for Gephi."),
    "train": ("study", "Learn a scorer from labelled texts, or from an LLM."),
    "validate": ("study", "Check a scorer against labelled texts or another scorer."),
    "robustness": ("sensitivity", "Fit the estimates again under other choices, and with a placebo."),
    "calibrate": ("sensitivity", "Find false positives, and the smallest effect that the data could show."),
    "simulate": ("simulate", "Write simulated logs with planted effects."),
    "generate": ("experiments", "Have personas choose their friends."),
    "grow": ("experiments", "Grow a network, one newcomer at a time."),
    "experiment": ("experiments", "Run a grid of generation or growth settings from a TOML file."),
}
INTERRUPTED = 130
PARTIAL_SEARCHES = 100  # for garbage, between two full ones

app = App(
    name="chirplab",
    help="Homophily, selection and influence in a platform's post and follow logs.",
    version=__version__,
    help_format="plaintext",
    suppress_keyboard_interrupt=False,
)
for place, (name, (module, summary)) in enumerate(COMMANDS.items()):
    app.command(
        f"chirplab.cli.{module}:{name}", name=name, help=summary, sort_key=place, help_format="markdown"
    )


def main(arguments: list[str] | None = None) -> None:
    # A full search for garbage visits all that the libraries define, and finds next to nothing.
    gc.set_threshold(*gc.get_threshold()[:2], PARTIAL_SEARCHES)
    atexit.register(gc.freeze)
    # For redirected output, Windows would choose a code page that lacks most of the world's letters.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with displayed_by(show_progress):
            app(arguments)
    except (ChirplabError, OSError) as error:
        is_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        cure = ". Finished work is kept. Check the free space, then run this again." * is_full
        print(f"Error: {error}{cure}", file=sys.stderr)
        sys.exit(getattr(error, "exit_code", 1))
    except KeyboardInterrupt:
        print("Interrupted. Finished work is kept; run the same command to go on.", file=sys.stderr)
        sys.exit(INTERRUPTED)

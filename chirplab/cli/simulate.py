"""The command that simulates a platform."""

from dataclasses import fields
from pathlib import Path
from shlex import join
from typing import Annotated

from cyclopts import Parameter

from chirplab.core.errors import InputError
from chirplab.simulation.forum_options import ForumOptions, ThreadOptions
from chirplab.simulation.options import SimulationOptions

Out = Annotated[Path, Parameter(help="The folder to write to.")]


def simulate(
    out: Out,
    /,
    *,
    options: Annotated[SimulationOptions | None, Parameter(name="*")] = None,
    forum: Annotated[ThreadOptions | None, Parameter(name="*", group="A forum, in place of follows")] = None,
) -> None:
    """Write simulated logs with planted effects, and the truth beside them."""
    from chirplab.simulation.forum import simulate_forum
    from chirplab.simulation.output import START
    from chirplab.simulation.simulate import simulate as simulate_platform

    options = options or SimulationOptions()
    platform = (
        simulate_forum(**vars(forum), **_shared(options)) if forum else simulate_platform(**vars(options))
    )
    flags = [word for name, path in platform.write(out).items() for word in (f"--{name}", str(path))]
    print(f"{platform}\nNext: chirplab run STUDY {join(flags)} --start {START.date()}")


def _shared(options: SimulationOptions) -> dict[str, object]:
    """The options that a forum has too. Any other must be left as it is."""
    names = {field.name for field in fields(ForumOptions)}
    for field in fields(options):
        if field.name not in names and getattr(options, field.name) != field.default:
            raise InputError(f"--{field.name.replace('_', '-')} does not apply to a forum. Leave it out.")
    return {name: value for name, value in vars(options).items() if name in names}

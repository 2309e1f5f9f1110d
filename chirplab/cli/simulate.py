"""The command that simulates a platform."""

from pathlib import Path
from shlex import join
from typing import Annotated

from cyclopts import Parameter

from chirplab.simulation.options import SimulationOptions

Out = Annotated[Path, Parameter(help="The folder to write to.")]


def simulate(
    out: Out, /, *, options: Annotated[SimulationOptions | None, Parameter(name="*")] = None
) -> None:
    """Write simulated logs with planted effects, and the truth beside them."""
    from chirplab.simulation.simulate import simulate as simulate_platform

    platform = simulate_platform(**vars(options or SimulationOptions()))
    flags = [word for name, path in platform.write(out).items() for word in (f"--{name}", str(path))]
    print(f"{platform}\nNext: chirplab run STUDY {join(flags)}")

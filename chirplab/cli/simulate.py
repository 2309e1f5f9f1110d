"""chirplab simulate"""

from dataclasses import asdict
from pathlib import Path
from shlex import join
from typing import Annotated

from cyclopts import Parameter

from chirplab.simulation.options import SimulationOptions

DEFAULTS = SimulationOptions()


def simulate(out: Path, /, *, options: Annotated[SimulationOptions, Parameter(name="*")] = DEFAULTS) -> None:
    """Write simulated logs with planted effects, and the truth beside them.

    Parameters
    ----------
    out
        The folder to write to.
    """
    from chirplab.simulation.simulate import simulate as simulate_platform

    platform = simulate_platform(**asdict(options))
    flags = [word for name, path in platform.write(out).items() for word in (f"--{name}", str(path))]
    print(f"{platform}\nNext: chirplab run STUDY {join(flags)}")

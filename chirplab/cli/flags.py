"""How a dataclass of options becomes a command's flags."""

from cyclopts import Parameter

# A shell expands logs/*.csv into several words after one flag.
FLAGS = Parameter(name="*", consume_multiple=True, negative=())

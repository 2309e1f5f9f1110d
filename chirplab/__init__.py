"""Homophily, selection and influence in a platform's post and follow logs."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that `import chirplab` costs nothing.
_HOMES = {
    "Study": "study.study",
    "assortativity": "homophily.assortativity",
    "null_networks": "network.nulls",
    "measure_homophily": "homophily.weekly",
    "measure_mixing": "homophily.mixing",
    "measure_dynamics": "homophily.dynamics",
    "measure_structure": "structure.weekly",
    "estimate_selection": "selection.estimate",
    "estimate_influence": "influence.estimate",
    "simulate": "generation.simulator",
    "measure_weekly_mixing": "homophily.mixing",
    "influence_panel": "influence.panel",
    "fit_block_model": "homophily.blocks",
    "compare_networks": "structure.compare",
    "fit_baselines": "structure.baselines",
    "draw_network": "structure.drawing",
    "read_graph": "structure.graph_files",
    "read_graphs": "structure.graph_files",
    "write_network": "structure.export",
    "score_texts": "scoring.scorers",
    "load_trait": "scoring.traits",
    "validate_scorer": "study.validation",
    "measure_reliability": "scoring.reliability",
    "compare_scores": "scoring.validation_agreement",
    "measure_topics": "homophily.topics",
    "run_demo": "study.demo",
    "grow": "study.experiment",
    "generate": "study.experiment",
    "run_experiment": "study.experiment",
    "Experiment": "study.experiment_results",
    "sample_personas": "generation.personas",
    "fit_choice_rule": "generation.choice_rule",
    "Executor": "core.executor",
    "ChirplabError": "core.errors",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'chirplab' has no attribute {name!r}")
    return getattr(import_module(f"chirplab.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

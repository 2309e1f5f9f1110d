"""Which scorer a call uses: the remembered one, with the changes that the call names."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from chirplab.core.errors import InputError
from chirplab.core.files import located, relative_path
from chirplab.core.options import Named
from chirplab.llm.endpoint import Endpoint
from chirplab.scoring.options import EMBEDDED
from chirplab.scoring.traits import BUILT_IN, DEFAULT_TRAIT, Trait, load_trait
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import scores_name
from chirplab.study.settings.recipe import Recipe, Section, changed, of_this_call
from chirplab.study.settings.score import ScoreKeywords
from chirplab.study.settings.servers import is_named, record_named

FOR_AN_LLM = ("base_url", "parameters", "prompt", "context_tokens", "batch", "each_post")
FOR_THE_EMBEDDED = ("encoder", "fast")


@dataclass(frozen=True)
class ScorerChoice:
    """`section` is what the study will remember. `obstacle` says why this scorer cannot run unasked."""

    section: Section
    options: ScoreKeywords
    trait: str
    obstacle: str | None

    @property
    def scorer(self) -> str:
        return self.options.set_name(self.options.model or EMBEDDED)

    @property
    def name(self) -> str:
        return scores_name(self.trait, self.scorer)

    def authorize(self, folder: StudyFolder) -> None:
        """Stop at an obstacle, or else record that the user has named this server."""
        if self.obstacle:
            raise InputError(self.obstacle)
        if self.options.model and not self.options.dry_run:
            with folder.writing():
                if not (manifest := folder.manifest()).id:
                    folder.commit(manifest)
            record_named(manifest.id, Endpoint(self.options).address, self.options.api_key_env)


def choose_scorer(
    folder: StudyFolder, recipe: Recipe, named: Named, unset: Iterable[str] = ()
) -> ScorerChoice:
    manifest, known = folder.manifest(), recipe["scorer"].get("embedded_traits", [])
    section = changed(recipe, "scorer", _as_stored(folder, named, known), unset)
    given = {name: named[name] for name in ("base_url", "parameters") if named.get(name)}
    idle = ("embedded_traits", *(FOR_THE_EMBEDDED if "model" in section else FOR_AN_LLM))
    settings = {name: value for name, value in section.items() if name in named or name not in idle}
    if "prompt" in settings:
        settings["prompt"] = located(settings["prompt"], folder.path)
    trait, obstacle = _trait(folder, section.get("trait", DEFAULT_TRAIT)), None
    if isinstance(named.get("trait"), Trait):
        trait = named["trait"]
    if (
        isinstance(trait, Path)
        and not trait.exists()
        and section["trait"] in (one.trait for one in manifest.score_sets)
    ):
        name = section["trait"]
        obstacle = f"The study has scores of {name}, but not its trait file. Name that with --trait."
    else:
        name = (loaded := load_trait(trait)).name
        if loaded.weights and "encoder" not in named:  # a trained trait has its own
            settings.pop("encoder", None)
    settings["trait"] = trait
    options = ScoreKeywords(**settings | given | of_this_call(ScoreKeywords, named))
    if options.model is None:
        others = [one for one in known if _trait_name(folder, one) not in (name, None)]
        section["embedded_traits"] = sorted({*others, section.get("trait", DEFAULT_TRAIT)})
        return ScorerChoice(section, options, name, obstacle)
    address = Endpoint(options).address
    if "base_url" in section:
        section["base_url"] = address  # without any password
    named_now = "base_url" in given or (named.get("model") and "base_url" not in section)
    key_is_named = "api_key_env" in named or is_named(manifest.id, address, options.api_key_env)
    if named_now and not key_is_named:  # a key that was meant for another server stays behind
        section.pop("api_key_env", None)
        options = replace(options, api_key_env=None)
    elif not (named_now or (key_is_named and is_named(manifest.id, address))):
        key = f" --api-key-env {options.api_key_env}" if options.api_key_env else ""
        obstacle = (
            f"The study's settings would send its texts{' and a key' * bool(key)} to {address}, which you "
            "have "
            f"not named for it on this machine. To allow that, give --model {options.model} --base-url "
            f"{address}{key}; to score here, "
            "give --unset model."
        )
    return ScorerChoice(section, options, name, obstacle)


def _as_stored(folder: StudyFolder, named: Named, known: list[str]) -> Named:
    stored = dict(named)
    if isinstance(trait := named.get("trait"), Trait):
        stored["trait"] = trait.name
    elif trait is not None and str(trait) not in BUILT_IN:
        by_name = (one for one in known if _trait_name(folder, one) == str(trait))
        exists = Path(trait).expanduser().exists()
        stored["trait"] = relative_path(trait, folder.path) if exists else next(by_name, str(trait))
    if named.get("prompt") is not None:
        stored["prompt"] = relative_path(named["prompt"], folder.path)
    if isinstance(named.get("parameters"), dict):
        stored["parameters"] = json.dumps(named["parameters"], default=str)
    return stored


def _trait(folder: StudyFolder, stored: str) -> str | Path:
    return stored if stored in BUILT_IN else located(stored, folder.path)


def _trait_name(folder: StudyFolder, stored: str) -> str | None:
    try:
        return load_trait(_trait(folder, stored)).name
    except InputError:
        return None

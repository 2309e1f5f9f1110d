"""Whether the study's tables are those that its settings ask for."""

from chirplab.core.errors import InputError
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Manifest
from chirplab.study.settings.file import read_recipe
from chirplab.study.settings.recipe import Recipe, load_part


def edited_since_load(manifest: Manifest, recipe: Recipe) -> list[str]:
    loaded = load_part(manifest.loaded)
    return [name for name, section in load_part(recipe).items() if section != loaded[name]]


def require_loaded(folder: StudyFolder) -> Recipe:
    """The study's settings. A step must not use rows that an edit has since excluded."""
    manifest, recipe = folder.manifest(), read_recipe(folder)
    if edited := edited_since_load(manifest, recipe):
        raise InputError(
            f"The {' and '.join(edited)} in {folder.settings_path} have changed since the last load. "
            "Run `chirplab load` or `chirplab run` first."
        )
    return recipe


def ensure_posts(folder: StudyFolder) -> None:
    """Give a study from format 1 its table of single posts."""
    if folder.manifest().lacks_posts:
        from chirplab.ingest.load import rebuild

        with folder.writing():
            folder.commit(rebuild(folder, folder.manifest()))

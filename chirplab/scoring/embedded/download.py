"""The default model's files, fetched once into the Hugging Face cache."""

from collections.abc import Iterator
from contextlib import contextmanager

from chirplab.core.errors import ChirplabError

MODEL = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"


class ModelUnavailableError(ChirplabError):
    """The model is not on this machine and cannot be fetched.

    Examples
    --------
    >>> import chirplab
    >>> chirplab.ModelUnavailableError.exit_code  # of the command that it stops
    1

    References
    ----------
    The manual's page on exit codes, docs/llm.md.
    """


@contextmanager
def model_file(name: str) -> Iterator[str]:
    """Yield the file's path. A failure in the block is taken for damage to the file."""
    path = _fetch(name)
    try:
        yield path
    except Exception as error:  # none of the libraries that read it has a narrower base class
        raise ModelUnavailableError(
            f"The embedding model is damaged ({error}). Delete {path.partition('snapshots')[0]} "
            "to have it downloaded again."
        ) from error


def first_line(error: Exception) -> str:
    return str(error.__cause__ or error).strip().partition("\n")[0]


def _fetch(file: str) -> str:
    import huggingface_hub as hub

    # hf_hub_download calls the hub even when it has the file.
    if isinstance(cached := hub.try_to_load_from_cache(MODEL, file, revision=REVISION), str):
        return cached
    try:
        # This fails at once when offline, where the download would retry noisily for half a minute.
        hub.get_hf_file_metadata(hub.hf_hub_url(MODEL, file, revision=REVISION), token=False)
        return hub.hf_hub_download(MODEL, file, revision=REVISION, token=False)
    except Exception as error:  # the hub, its HTTP client and the disk each raise their own
        raise ModelUnavailableError(
            f"Cannot download the embedding model {MODEL} ({first_line(error)}). Connect to the internet and "
            "try again, or set HF_HOME to a copy of the Hugging Face cache from a machine that has scored."
        ) from error

"""The small language model behind the embedded scorer: a text in, a vector for each word piece out."""

import os
import re
import unicodedata
from collections.abc import Iterator
from functools import cache

import numpy as np

from chirplab.core.errors import ChirplabError
from chirplab.core.kernels import Array

MODEL = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
# The later three layers turn wording into subject matter. Without them style shows better, in half the time.
LAYERS = 3
WIDTH = 384
CHUNK_PIECES = 126  # with its two markers, the length on which the model was trained
UNKNOWN, FIRST, LAST = 100, 101, 102  # the ids of [UNK] and of the markers [CLS] and [SEP]

_LINK_OR_HANDLE = re.compile(r"(?:https?://|www\.)\S+|(?<!\w)@\w+")
_SYMBOL = re.compile("[\u2190-\u2bff\ud800-\udfff\U0001f000-\U0001faff]")


class ModelUnavailableError(ChirplabError):
    """The model is not on this machine and cannot be fetched."""


class Encoder:
    """Safe to share between threads."""

    def __init__(self) -> None:
        # onnxruntime reports its use to Microsoft unless this is set before it starts.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer

        tokenizer, network = _fetch("tokenizer.json"), _fetch("onnx/model_quantized.onnx")
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        try:
            self.tokenizer = Tokenizer.from_file(tokenizer).compile()
            self.session = onnxruntime.InferenceSession(
                _first_layers(network), options, ["CPUExecutionProvider"]
            )
        except Exception as error:  # none of the three libraries has a narrower base class
            raise ModelUnavailableError(
                f"The embedding model is damaged ({error}). Delete {tokenizer.partition('snapshots')[0]} "
                "to have it downloaded again."
            ) from error
        self.spelling = np.array(self.tokenizer.decode_tokens(range(self.tokenizer.get_vocab_size())), object)
        self.begins_word = np.array([not piece.startswith("##") for piece in self.spelling])

    def words(self, pieces: list[int]) -> tuple[list[str], Array]:
        """The words that the pieces spell, and the place of each one's first piece."""
        ids = np.array(pieces)
        words = " ".join(self.spelling[ids]).replace(" ##", "").split(" ")
        return words, np.flatnonzero(self.begins_word[ids])

    def pieces(self, text: str) -> list[int]:
        """The ids of all the word pieces that the model knows."""
        encoding = self.tokenizer.encode(
            text, add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None
        )
        return [piece for piece in encoding.ids if piece != UNKNOWN]

    def vectors(self, pieces: list[int]) -> Iterator[Array]:
        """Yield a row for each piece, in even chunks.

        Each chunk runs alone, because 8-bit arithmetic takes its scale from everything in a batch.
        """
        for chunk in np.array_split(pieces, -(-len(pieces) // CHUNK_PIECES)):
            ids = np.concatenate([[FIRST], chunk, [LAST]], dtype=np.int64)[None]
            feed = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            yield self.session.run(None, feed)[0][0, 1:-1]


@cache
def encoder() -> Encoder:
    """This process's copy of the model."""
    return Encoder()


def clean_text(text: str) -> str:
    """Drop links and @names, and spell out emoji, which the model's vocabulary lacks."""
    return _SYMBOL.sub(_spelled, _LINK_OR_HANDLE.sub(" ", text))


def _spelled(symbol: re.Match[str]) -> str:
    is_picture = unicodedata.category(symbol[0]) == "So"
    return f" {unicodedata.name(symbol[0], '')} " if is_picture else " "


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
        reason = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ModelUnavailableError(
            f"Cannot download the embedding model {MODEL} ({reason}). Connect to the internet and try again, "
            "or set HF_HOME to a copy of the Hugging Face cache from a machine that has scored."
        ) from error


def _first_layers(path: str) -> bytes:
    import onnx

    model = onnx.load(path)
    output = f"/encoder/layer.{LAYERS - 1}/output/LayerNorm/Add_1_output_0"
    last = next(place for place, node in enumerate(model.graph.node) if output in node.output)
    del model.graph.node[last + 1 :]
    model.graph.output[0].name = output
    return model.SerializeToString()

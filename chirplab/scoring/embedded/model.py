"""The default encoder: the first layers of a small English model."""

import os

import numpy as np
import polars as pl

from chirplab.scoring.embedded.download import model_file
from chirplab.scoring.embedded.vocabulary import FIRST, LAST

# The later three layers turn wording into subject matter, and double the time.
LAYERS = 3
CHUNK_PIECES = 126  # with its two markers, the length on which the model was trained
_INPUT_VECTORS = "embeddings.word_embeddings.weight_quantized"


class MiniLM:
    """Safe to share between threads."""

    width = 384
    english_only = True

    def __init__(self) -> None:
        # onnxruntime reports its use to Microsoft unless this is set before it starts.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnx
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        with model_file("onnx/model_quantized.onnx") as path:
            model = onnx.load(path)
            output = f"/encoder/layer.{LAYERS - 1}/output/LayerNorm/Add_1_output_0"
            last = next(place for place, node in enumerate(model.graph.node) if output in node.output)
            del model.graph.node[last + 1 :]
            model.graph.output[0].name = output
            self._session = onnxruntime.InferenceSession(
                model.SerializeToString(), options, ["CPUExecutionProvider"]
            )
            self.input_vectors = onnx.numpy_helper.to_array(
                next(tensor for tensor in model.graph.initializer if tensor.name == _INPUT_VECTORS)
            )

    def encode(self, texts: pl.Series, pieces: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        """Each text's sum of its pieces' vectors, and the number of pieces."""
        sums = np.zeros((len(pieces), self.width))
        for total, ids in zip(sums, pieces.to_list(), strict=True):
            for chunk in np.array_split(ids, -(-len(ids) // CHUNK_PIECES)):
                total += self.vectors(chunk).sum(axis=0)
        return sums, pieces.list.len().to_numpy()

    def vectors(self, chunk: np.ndarray) -> np.ndarray:
        """A row for each piece. A chunk runs alone: 8-bit arithmetic takes its scale from the batch."""
        ids = np.concatenate([[FIRST], chunk, [LAST]], dtype=np.int64)[None]
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return self._session.run(None, feed)[0][0, 1:-1]

"""What a user would write without chirplab: embed each post, and project it on the poles' difference.

python -m benchmarks.steps.scoring_peers fastembed|lookup FOLDER SHARE
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from huggingface_hub import hf_hub_download, try_to_load_from_cache

from chirplab.scoring.embedded.download import MODEL, REVISION
from chirplab.scoring.traits import load_trait

WIDTH, NETWORK = 384, "onnx/model_quantized.onnx"
POSTS_PER_BATCH = 1024


def cached(name):
    return try_to_load_from_cache(MODEL, name, revision=REVISION) or hf_hub_download(
        MODEL, name, revision=REVISION
    )


def fastembed():
    """The same 8-bit model file, at its quickest batch size."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    TextEmbedding.add_custom_model(
        MODEL, PoolingType.MEAN, True, ModelSource(hf=MODEL), WIDTH, Path(NETWORK).name
    )
    with tempfile.TemporaryDirectory() as folder:
        for name in (NETWORK, "tokenizer.json", "tokenizer_config.json"):
            Path(folder, Path(name).name).symlink_to(cached(name))
        model = TextEmbedding(MODEL, threads=1, specific_model_path=folder)
    return lambda texts: np.array(list(model.embed(texts, batch_size=1)))


def lookup():
    """model2vec's method, the mean of a fixed vector for each piece, with the model's input vectors."""
    import onnx
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(cached("tokenizer.json")).compile()
    tensors = {tensor.name: tensor for tensor in onnx.load(cached(NETWORK)).graph.initializer}
    table = onnx.numpy_helper.to_array(tensors["embeddings.word_embeddings.weight_quantized"]).astype("f4")

    def embed(texts):
        encodings = tokenizer.encode_batch(texts, add_special_tokens=False, padding=None, truncation=None)
        return np.array([table[encoding.ids or [0]].mean(axis=0) for encoding in encodings])

    return embed


if __name__ == "__main__":
    name, folder, share = sys.argv[1:]
    embed, trait = {"fastembed": fastembed, "lookup": lookup}[name](), load_trait()
    axis = embed(list(trait.high_examples)).mean(0) - embed(list(trait.low_examples)).mean(0)
    posts = pl.read_parquet(Path(folder, "posts.parquet"), columns=["text"]).gather_every(int(share))
    parts = [embed(batch["text"].to_list()) @ axis for batch in posts.iter_slices(POSTS_PER_BATCH)]
    posts.with_columns(projection=np.concatenate(parts)).write_parquet(Path(folder, f"{name}.parquet"))

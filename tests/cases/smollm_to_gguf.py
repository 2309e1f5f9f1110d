"""SmolLM2 safetensors -> GGUF, without torch. usage: smollm_to_gguf.py HF_NAME OUT [q8|f16]"""

import json, struct, sys
from pathlib import Path
import gguf, numpy as np
from huggingface_hub import snapshot_download

src = Path(snapshot_download(sys.argv[1], allow_patterns=["*.json", "model.safetensors"]))
q = gguf.GGMLQuantizationType.F16 if sys.argv[3:] == ["f16"] else gguf.GGMLQuantizationType.Q8_0
cfg, tok, tcfg = (
    json.loads((src / f).read_text()) for f in ("config.json", "tokenizer.json", "tokenizer_config.json")
)
w = gguf.GGUFWriter(sys.argv[2], "llama")
heads, kv = cfg["num_attention_heads"], cfg["num_key_value_heads"]
w.add_block_count(cfg["num_hidden_layers"])
w.add_context_length(cfg["max_position_embeddings"])
w.add_embedding_length(cfg["hidden_size"])
w.add_feed_forward_length(cfg["intermediate_size"])
w.add_head_count(heads)
w.add_head_count_kv(kv)
w.add_rope_freq_base(cfg["rope_theta"])
w.add_layer_norm_rms_eps(cfg["rms_norm_eps"])
w.add_rope_dimension_count(cfg["hidden_size"] // heads)
vocab = sorted(tok["model"]["vocab"], key=tok["model"]["vocab"].get)
special = {t["content"] for t in tok["added_tokens"] if t["special"]}
w.add_tokenizer_model("gpt2")
w.add_tokenizer_pre("smollm")
w.add_token_list(vocab)
w.add_token_types([3 if t in special else 1 for t in vocab])
w.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tok["model"]["merges"]])
w.add_bos_token_id(cfg["bos_token_id"])
w.add_eos_token_id(cfg["eos_token_id"])
w.add_add_bos_token(False)
w.add_chat_template(tcfg["chat_template"])
names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, cfg["num_hidden_layers"])
raw = np.memmap(src / "model.safetensors", np.uint8, "r")
n = struct.unpack("<Q", raw[:8].tobytes())[0]
for name, m in json.loads(raw[8 : 8 + n].tobytes()).items():
    if name == "__metadata__":
        continue
    assert m["dtype"] == "BF16"
    a, b = m["data_offsets"]
    t = (
        (np.array(raw[8 + n + a : 8 + n + b]).view(np.uint16).astype(np.uint32) << 16)
        .view(np.float32)
        .reshape(m["shape"])
    )
    h = heads if "q_proj" in name else kv if "k_proj" in name else 0
    if h:
        t = t.reshape(h, 2, -1, t.shape[1]).swapaxes(1, 2).reshape(t.shape)  # interleaved RoPE layout
    out = names.get_name(name, try_suffixes=(".weight",))
    if t.ndim == 1:
        w.add_tensor(out, t)
    else:
        w.add_tensor(out, gguf.quants.quantize(t, q), raw_dtype=q)
w.write_header_to_file()
w.write_kv_data_to_file()
w.write_tensors_to_file()
w.close()

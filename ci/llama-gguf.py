"""Downloads a SmolLM model from the Hugging Face hub and writes it as GGUF: llama-gguf.py MODEL OUT."""

import json
import sys
from pathlib import Path

import gguf
import numpy
from huggingface_hub import hf_hub_download
from safetensors import deserialize

model, out = sys.argv[1:]


def fetch(name: str) -> bytes:
    return Path(hf_hub_download(model, name)).read_bytes()


config, tokenizer, chat = (json.loads(fetch(f"{name}.json")) for name in ("config", "tokenizer", "tokenizer_config"))
layers, heads, key_heads = (config[f"num_{name}"] for name in ("hidden_layers", "attention_heads", "key_value_heads"))

writer = gguf.GGUFWriter(out, "llama")
writer.add_block_count(layers)
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(heads)
writer.add_head_count_kv(key_heads)
writer.add_rope_freq_base(config["rope_theta"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

vocabulary = tokenizer["model"]["vocab"]
tokens = sorted(vocabulary, key=vocabulary.get)
special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(tokens)
writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in tokenizer["model"]["merges"]])
writer.add_bos_token_id(config["bos_token_id"])
writer.add_eos_token_id(config["eos_token_id"])
writer.add_add_bos_token(False)
writer.add_chat_template(chat["chat_template"])

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
for name, tensor in deserialize(fetch("model.safetensors")):
    assert tensor["dtype"] == "BF16", f"{name} is {tensor['dtype']}"
    # A bfloat16 is the upper half of a float32.
    weights = (numpy.frombuffer(tensor["data"], numpy.uint16).astype(numpy.uint32) << 16).view(numpy.float32)
    weights = weights.reshape(tensor["shape"])
    # llama.cpp rotates neighbouring coordinates of a head, where the hub's layout pairs its two halves.
    if rotated := {"q_proj": heads, "k_proj": key_heads}.get(name.split(".")[-2]):
        weights = weights.reshape(rotated, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
    stored = weights.astype(numpy.float16) if weights.ndim > 1 else weights
    writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), stored)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()

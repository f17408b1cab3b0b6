"""SmolLM2's published weights as a GGUF file, the format that llama.cpp loads."""

import json
import struct
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

_ALIGNMENT = 32
_FLOAT32 = 0  # Portable builds of llama.cpp are slow with float16.
_NAMES = {
    "model.embed_tokens": "token_embd",
    "model.norm": "output_norm",
    "model.layers": "blk",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "self_attn.q_proj": "attn_q",
    "self_attn.k_proj": "attn_k",
    "self_attn.v_proj": "attn_v",
    "self_attn.o_proj": "attn_output",
    "mlp.gate_proj": "ffn_gate",
    "mlp.up_proj": "ffn_up",
    "mlp.down_proj": "ffn_down",
}


def write_gguf(path):
    config = _json("config.json")
    settings = _settings(config)
    tensors = dict(_tensors(config))
    head = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(settings))
    for name, value in settings.items():
        kind, data = _value(value)
        head += _text(name) + struct.pack("<I", kind) + data
    offset = 0
    for name, tensor in tensors.items():
        shape = struct.pack(f"<I{tensor.ndim}Q", tensor.ndim, *reversed(tensor.shape))
        head += _text(name) + shape + struct.pack("<IQ", _FLOAT32, offset)
        offset += tensor.nbytes + -tensor.nbytes % _ALIGNMENT
    with path.open("wb") as file:
        for part in (head, *tensors.values()):
            file.write(part)
            file.write(bytes(-file.tell() % _ALIGNMENT))


def _settings(config):
    tokenizer = _json("tokenizer.json")
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    return {
        "general.architecture": "llama",
        "llama.context_length": config["max_position_embeddings"],
        "llama.embedding_length": config["hidden_size"],
        "llama.feed_forward_length": config["intermediate_size"],
        "llama.block_count": config["num_hidden_layers"],
        "llama.attention.head_count": config["num_attention_heads"],
        "llama.attention.head_count_kv": config["num_key_value_heads"],
        "llama.attention.layer_norm_rms_epsilon": config["rms_norm_eps"],
        "llama.rope.freq_base": float(config["rope_theta"]),
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "smollm",
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.token_type": [3 if token in special else 1 for token in tokens],
        "tokenizer.ggml.merges": tokenizer["model"]["merges"],
        "tokenizer.ggml.bos_token_id": config["bos_token_id"],
        "tokenizer.ggml.eos_token_id": config["eos_token_id"],
        "tokenizer.chat_template": _json("tokenizer_config.json")["chat_template"],
    }


def _tensors(config):
    """The weights are bfloat16, which NumPy lacks: it is the upper half of a float32."""
    data = np.memmap(hf_hub_download(MODEL, "model.safetensors"), mode="r")
    start = 8 + struct.unpack("<Q", data[:8])[0]
    entries = json.loads(bytes(data[8:start]))
    entries.pop("__metadata__", None)
    heads = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}
    for name, entry in entries.items():
        first, last = entry["data_offsets"]
        halves = np.frombuffer(data[start + first : start + last], np.uint16)
        tensor = (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])
        for theirs, ours in _NAMES.items():
            name = name.replace(theirs, ours)
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring rows, where transformers pairs a head's two halves.
            paired = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2)
            tensor = paired.reshape(tensor.shape)
        yield name, np.ascontiguousarray(tensor)


def _value(value):
    """GGUF's number for the value's type, and its bytes."""
    match value:
        case str():
            return 8, _text(value)
        case float():
            return 6, struct.pack("<f", value)
        case int():
            return 4, struct.pack("<I", value)
        case [str(), *_]:
            return 9, struct.pack("<IQ", 8, len(value)) + b"".join(map(_text, value))
    return 9, struct.pack(f"<IQ{len(value)}i", 5, len(value), *value)


def _text(text):
    return struct.pack("<Q", len(text.encode())) + text.encode()


def _json(name):
    return json.loads(Path(hf_hub_download(MODEL, name)).read_bytes())

"""Turning a T5 checkpoint's safetensors into a CTranslate2 model, without PyTorch."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import common_spec, transformer_spec
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer

_ACTIVATIONS = {
    "relu": common_spec.Activation.RELU,
    "gelu": common_spec.Activation.GELU,
    "gated-gelu": common_spec.Activation.GELUTanh,
    "gated-silu": common_spec.Activation.SWISH,
}


def check_config(config: Mapping[str, Any]) -> None:
    """Raise ValueError for a model that `convert` can't handle."""
    kind = config.get("model_type")
    if kind not in ("t5", "mt5"):
        raise ValueError(f"its type is {kind!r}, not T5")
    if config.get("feed_forward_proj", "relu") not in _ACTIVATIONS:
        raise ValueError(f"its activation {config['feed_forward_proj']!r} is not supported")


def convert(source: Path, target: Path) -> None:
    """Write the model in `source` to the folder `target`, with its tokenizer."""
    config = json.loads((source / "config.json").read_bytes())
    check_config(config)
    spec = _Checkpoint(config, load_file(source / "model.safetensors")).spec()

    tokenizer = Tokenizer.from_file(source / "tokenizer.json").compile()
    # The embedding matrix is padded past the end of the vocabulary.
    tokens = [tokenizer.id_to_token(i) or f"<unused_{i}>" for i in range(config["vocab_size"])]
    spec.register_source_vocabulary(tokens)
    spec.register_target_vocabulary(tokens)
    spec.config.bos_token = spec.config.decoder_start_token = tokens[
        config.get("decoder_start_token_id", 0)
    ]
    spec.validate()
    spec.optimize(quantization="float16")  # Half the disk; it is computed in float32.
    spec.save(str(target))
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")


class _Checkpoint:
    """Places a checkpoint's tensors, each checked against the shape that its config implies."""

    def __init__(self, config: Mapping[str, Any], tensors: dict[str, NDArray[Any]]) -> None:
        self._config = config
        self._tensors = tensors
        self._width = config["d_model"]
        self._activation = config.get("feed_forward_proj", "relu")
        self._gated = self._activation.startswith("gated-")

    def spec(self) -> Any:
        config = self._config
        depths = (config["num_layers"], config.get("num_decoder_layers") or config["num_layers"])
        if not all(0 < depth < len(self._tensors) for depth in depths):
            raise ValueError("its weights don't hold the layers that its config names")
        spec = transformer_spec.TransformerSpec.from_config(
            depths,
            config["num_heads"],
            pre_norm=True,
            activation=_ACTIVATIONS[self._activation],
            ffn_glu=self._gated,
            relative_attention_bias=True,
            rms_norm=True,
        )
        shared = self._take("shared", config["vocab_size"], self._width)
        spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = shared
        self._stack(spec.encoder, "encoder")
        self._stack(spec.decoder, "decoder")

        tied = config.get("tie_word_embeddings", config["model_type"] == "t5")
        own_head = "lm_head.weight" in self._tensors or not tied
        spec.decoder.projection.weight = (
            self._take("lm_head", *shared.shape) if own_head else shared
        )
        if config.get("scale_decoder_outputs", tied):
            spec.decoder.scale_outputs = self._width**-0.5
        return spec

    def _stack(self, stack: Any, side: str) -> None:
        stack.scale_embeddings = False
        stack.layer_norm.gamma = self._take(f"{side}.final_layer_norm", self._width)
        # T5 learns one position bias per stack and keeps it in the first layer.
        bias = self._take(
            f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias",
            self._config.get("relative_attention_num_buckets", 32),
            self._config["num_heads"],
        )
        reach = np.int32(self._config.get("relative_attention_max_distance", 128))
        for index, layer in enumerate(stack.layer):
            block = f"{side}.block.{index}.layer"
            self._attention(layer.self_attention, f"{block}.0", "SelfAttention", ("qkv",))
            layer.self_attention.relative_attention_bias = bias
            layer.self_attention.relative_attention_max_distance = reach
            if side == "decoder":
                self._attention(layer.attention, f"{block}.1", "EncDecAttention", ("q", "kv"))
            self._feed_forward(layer.ffn, f"{block}.{2 if side == 'decoder' else 1}")

    def _attention(self, spec: Any, layer: str, name: str, fused: tuple[str, ...]) -> None:
        inner = self._config["num_heads"] * self._config["d_kv"]
        spec.queries_scale = 1.0
        spec.layer_norm.gamma = self._take(f"{layer}.layer_norm", self._width)
        for linear, parts in zip(spec.linear[:-1], fused, strict=True):
            linear.weight = np.concatenate(
                [self._take(f"{layer}.{name}.{part}", inner, self._width) for part in parts]
            )
        spec.linear[-1].weight = self._take(f"{layer}.{name}.o", self._width, inner)

    def _feed_forward(self, spec: Any, layer: str) -> None:
        inner, dense = self._config["d_ff"], f"{layer}.DenseReluDense"
        spec.layer_norm.gamma = self._take(f"{layer}.layer_norm", self._width)
        if self._gated:
            spec.linear_0.weight = self._take(f"{dense}.wi_0", inner, self._width)
            spec.linear_0_noact.weight = self._take(f"{dense}.wi_1", inner, self._width)
        else:
            spec.linear_0.weight = self._take(f"{dense}.wi", inner, self._width)
        spec.linear_1.weight = self._take(f"{dense}.wo", self._width, inner)

    def _take(self, name: str, *shape: int) -> NDArray[np.float32]:
        tensor = self._tensors.pop(f"{name}.weight", None)
        if tensor is None or tensor.shape != shape:
            raise ValueError(f"its weights have no {name} of shape {shape}")
        return tensor.astype(np.float32, copy=False)

"""A sentence model in ONNX, which turns text into a vector. It needs the embed extra."""

from __future__ import annotations

import json
import os
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from sitewalk.errors import UsageError, require

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it would report to Microsoft once imported
onnxruntime = require("onnxruntime", "embed")
tokenizers = require("tokenizers", "embed")
hub = require("huggingface_hub", "embed")
numpy = require("numpy", "embed")

_MODEL = "onnx/model.onnx"
_TOKENIZER = "tokenizer.json"
_POOLING = "1_Pooling/config.json"
_MOST_TOKENS = 512
_SAMPLE = "The quick brown fox jumps over the lazy dog."
_SAME = 0.995
"""The similarity of one model's vectors for one text. Processors round in different ways."""


class Encoder:
    """The model in a folder. A vector is kept as a signed byte for each dimension."""

    def __init__(self, folder: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / _TOKENIZER)).compile()
            self._session = onnxruntime.InferenceSession(
                _model_in(folder), options, providers=["CPUExecutionProvider"]
            )
            self._takes_first_token = _takes_first_token(folder)
            self.sample = self.encode(_SAMPLE)
            """What `is_same_model` takes."""
        except Exception as error:  # neither library has a class of its own for errors
            reason = str(error).partition("\n")[0]
            raise UsageError(f"cannot use the model in {folder}: {reason}") from None

    def encode(self, text: str) -> bytes:
        truncation = tokenizers.Truncation(max_length=_MOST_TOKENS)
        tokens = self._tokenizer.encode(text, padding=None, truncation=truncation)
        given = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        inputs = {name: numpy.array([given[name]], "int64") for name in self._input_names}
        (by_token,) = self._session.run(None, inputs)[0]
        if by_token.ndim != 2:
            raise ValueError("it gives no vector for each token")
        vector = by_token[0] if self._takes_first_token else by_token.mean(axis=0)
        return bytes((vector * (127 / abs(vector).max())).round().astype("int8"))

    def is_same_model(self, sample: bytes) -> bool:
        if len(sample) != len(self.sample):
            return False
        return bool(unit_vector(sample) @ unit_vector(self.sample) > _SAME)

    @cached_property
    def _input_names(self) -> list[str]:
        return [each.name for each in self._session.get_inputs()]


def unit_vector(vector: bytes) -> Any:
    values = numpy.frombuffer(vector, "int8").astype("float32")
    return values / (numpy.linalg.norm(values) or 1)


def full_name(model: str) -> str:
    """Return a hub name as it is, and a folder in a form that holds wherever the command is run."""
    path = os.path.expanduser(model)
    return os.path.abspath(path) if os.path.exists(path) or model.startswith((".", "~")) else model


def load(model: str, *, may_download: bool = False) -> Encoder:
    """Load a model by its full name. One that is on this machine needs no network."""
    folder = Path(model) if os.path.isabs(model) else _in_cache(model)
    if folder is None and may_download:
        folder = _download(model)
    if folder is None:
        raise UsageError(f"the model {model} is not here: give embed --model {model} to fetch it")
    file = _model_in(folder)
    if file is None or not (folder / _TOKENIZER).is_file():
        raise UsageError(f"{folder} is no folder with {_TOKENIZER} and model.onnx or {_MODEL}")
    return _loaded(folder, file.stat().st_mtime_ns)


@lru_cache(maxsize=2)
def _loaded(folder: Path, modified: int) -> Encoder:
    return Encoder(folder)


def _model_in(folder: Path) -> Path | None:
    return next((each for each in (folder / _MODEL, folder / "model.onnx") if each.is_file()), None)


def _takes_first_token(folder: Path) -> bool:
    """Return whether the model's vector is its first token's, and not the mean of all."""
    file = folder / _POOLING
    return file.is_file() and bool(json.loads(file.read_bytes()).get("pooling_mode_cls_token"))


def _in_cache(name: str) -> Path | None:
    try:
        tokenizer = hub.try_to_load_from_cache(name, _TOKENIZER)
    except ValueError:
        raise UsageError(f"{name!r} is neither a folder nor a model's name on the hub") from None
    if isinstance(tokenizer, str) and _model_in(Path(tokenizer).parent):
        return Path(tokenizer).parent
    return None


def _download(name: str) -> Path:
    try:
        hub.snapshot_download(name, allow_patterns=[_MODEL, _TOKENIZER, _POOLING])
    except Exception as error:  # its own, and those of whichever HTTP library it uses
        reason = str(error).strip().partition("\n")[0]
        raise UsageError(f"cannot download {name} from Hugging Face: {reason}") from None
    if folder := _in_cache(name):
        return folder
    raise UsageError(f"{name} is no sentence model in ONNX: it lacks {_MODEL} or {_TOKENIZER}")

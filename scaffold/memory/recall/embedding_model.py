"""The embedding model of semantic recall. Only `download_model` uses the network."""

import os
from pathlib import Path

# The official builds of ONNX Runtime upload usage events unless this is set before the import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from scaffold.core.errors import ScaffoldError

MODEL_NAME = "Xenova/all-MiniLM-L6-v2"
MODEL_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_TOKENIZER_FILE = "tokenizer.json"
_WEIGHTS_FILE = "onnx/model_quantized.onnx"
_MAX_TOKENS = 256

Vector = NDArray[np.float32]


def download_model() -> Path:
    """Return the model's directory in the Hugging Face cache, downloading any missing file."""
    from huggingface_hub import hf_hub_download

    try:
        paths = [
            hf_hub_download(MODEL_NAME, name, revision=MODEL_REVISION, token=False)
            for name in (_TOKENIZER_FILE, _WEIGHTS_FILE)
        ]
    except Exception as error:  # The client also raises the errors of its HTTP library.
        raise ScaffoldError(
            f"Could not download {MODEL_NAME}: {error}",
            fix="Check the network, or set HF_ENDPOINT to a mirror or HF_HUB_CACHE to a copy.",
        ) from error
    return Path(paths[0]).parent


class EmbeddingModel:
    def __init__(self, directory: Path) -> None:
        try:
            self._tokenizer = Tokenizer.from_file(directory / _TOKENIZER_FILE).compile()
            options = onnxruntime.SessionOptions()
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
            self._session = onnxruntime.InferenceSession(
                directory / _WEIGHTS_FILE, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # Neither library's errors have a narrower base class.
            raise ScaffoldError(
                f"The embedding model in {directory} is missing or damaged.",
                fix=f"Delete {directory.parent.parent} and run `scaffold recall --index`.",
            ) from error

    def embed_text(self, text: str) -> Vector:
        """Return the unit vector of `text`.

        Texts are not batched: the int8 model scales each batch as a whole, so a text's vector
        would depend on its neighbors.
        """
        valid_text = text.encode(errors="replace").decode()
        encoding = self._tokenizer.encode(
            valid_text, padding=None, truncation=Truncation(_MAX_TOKENS)
        )
        token_ids = np.array([encoding.ids], dtype=np.int64)
        inputs = {
            "input_ids": token_ids,
            "attention_mask": np.ones_like(token_ids),
            "token_type_ids": np.zeros_like(token_ids),
        }
        vector: Vector = self._session.run(None, inputs)[0][0].mean(axis=0)
        vector /= np.linalg.norm(vector)
        return vector

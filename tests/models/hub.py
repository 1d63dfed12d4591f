"""Published checkpoints."""

import os
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache


def download(model, files=("config.json", "model.safetensors")):
    """The folder that holds these files of a model on Hugging Face. Each is fetched once."""
    cache = Path(os.environ.get("TESSERA_CACHE") or Path.home() / ".cache/tessera", "models")
    for name in files:
        path = try_to_load_from_cache(model, name, cache_dir=cache)
        if not isinstance(path, str):
            path = hf_hub_download(model, name, cache_dir=cache, token=False)
    return Path(path).parent

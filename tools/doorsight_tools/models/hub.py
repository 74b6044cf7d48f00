"""Downloads from the Hugging Face hub, with no token and no telemetry."""

import os
from pathlib import Path

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import huggingface_hub as hub


def download(repository: str, file: str, revision: str, timeout_s: float) -> Path:
    """Raises OSError with a short cause. A file that was downloaded before needs no network."""
    if isinstance(cached := hub.try_to_load_from_cache(repository, file, revision=revision), str):
        return Path(cached)
    try:
        # The download itself retries for half a minute before it admits that there is no network.
        hub.get_hf_file_metadata(hub.hf_hub_url(repository, file, revision=revision), token=False, timeout=timeout_s)
        return Path(hub.hf_hub_download(repository, file, revision=revision, token=False))
    except Exception as error:  # the client's HTTP library, and so its errors, change between releases
        status = getattr(getattr(error, "response", None), "status_code", None)
        raise OSError(f"HTTP {status}" if status else " ".join(str(error).split())[:120] or "no answer") from error

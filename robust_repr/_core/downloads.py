"""Fetching files once. A cached file is used without asking the network."""

import os
from pathlib import Path


class DownloadError(Exception):
    """Why a file cannot be had. The caller adds what it was for and the way out."""


def is_offline() -> bool:
    """Whether ROBUST_REPR_OFFLINE forbids downloads."""
    return os.environ.get("ROBUST_REPR_OFFLINE", "").lower() not in ("", "0", "false", "no")


def hub_file(repository: str, name: str) -> Path:
    """The local copy of the file `name` of a model on huggingface.co."""
    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(repository, name)
    if isinstance(cached, str):
        return Path(cached)
    url = f"https://huggingface.co/{repository}/resolve/main/{name}"
    refuse_if_offline(url)
    try:
        return Path(huggingface_hub.hf_hub_download(repository, name))
    except Exception as error:  # The client raises its own errors and those of its transports.
        raise failed(url, error) from error


def refuse_if_offline(url: str) -> None:
    if is_offline():
        raise DownloadError(f"{url} is not cached, and ROBUST_REPR_OFFLINE forbids downloads")


def failed(url: str, error: Exception) -> DownloadError:
    reason = str(error).strip().partition("\n")[0][:160].rstrip(".") or type(error).__name__
    return DownloadError(f"downloading {url} failed ({reason})")

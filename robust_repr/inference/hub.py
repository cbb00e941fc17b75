"""Model files on the Hugging Face Hub, which are named as `hf://OWNER/REPO/FILE`."""

import re
from pathlib import Path

from .._core.downloads import is_offline
from ..errors import InputError

_PREFIX = "hf://"
_REFERENCE = re.compile(
    r"hf://(?P<repository>[\w.-]+/[\w.-]+)(?:@(?P<revision>[\w.-]+))?/(?P<file>.*[^/])"
)


def is_hub_reference(path: object) -> bool:
    """Return whether `path` is a string that names a file on the Hub."""
    return isinstance(path, str) and path.startswith(_PREFIX)


def download_model(reference: str) -> Path:
    """Download a model file into Hugging Face's cache.

    The Hub is asked each time whether the file has changed. The cached copy is used if the Hub
    cannot be reached, or if downloads are forbidden.

    Args:
        reference: `hf://OWNER/REPO/FILE`, or `hf://OWNER/REPO@REVISION/FILE` for a commit, tag
            or branch.

    Returns:
        The path of the local copy.
    """
    parts = _REFERENCE.fullmatch(reference)
    if parts is None or ".." in parts["file"].split("/"):
        raise InputError(
            f"{reference} does not name a file. Write hf://OWNER/REPO/FILE, as in "
            "hf://acme/tickets/model.keras."
        )
    from huggingface_hub import constants, errors, hf_hub_download

    try:
        path = hf_hub_download(
            parts["repository"],
            parts["file"],
            revision=parts["revision"],
            local_files_only=is_offline(),
        )
    except Exception as error:  # The client raises its own errors and those of its transports.
        if is_offline() or constants.HF_HUB_OFFLINE:
            advice = "It is not cached. Unset ROBUST_REPR_OFFLINE and HF_HUB_OFFLINE."
        elif isinstance(error, errors.LocalEntryNotFoundError):
            advice = "The Hub did not answer. Check the network, or name a mirror in HF_ENDPOINT."
        else:
            reason = str(error).strip().partition("\n")[0].rstrip(".")
            advice = f"{reason}. Check the name, and set HF_TOKEN if the repository is private."
        raise InputError(f"Cannot download {reference}. {advice}") from error
    return Path(path)

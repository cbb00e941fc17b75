"""Downloads and caches files. A cached file is used without any network request."""

import hashlib
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from . import messages
from .output import cleanup_before_termination

_ABSENT = (400, 401, 403, 404, 410)  # HTTP statuses that the Hub or a mirror gives a missing file.


class DownloadError(Exception):
    """A file could not be downloaded. The caller adds what the file was for, and the remedy."""


class NoSuchFile(DownloadError):
    """The server answered that it does not have the file."""


@dataclass(frozen=True)
class Pin:
    """The commit of a model that the published figures used, and the SHA-256 of its files."""

    revision: str
    checksums: dict[str, str]


PINS = {
    "sentence-transformers/all-MiniLM-L6-v2": Pin(
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        {
            "config.json": "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41",
            "tokenizer.json": "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
            "model.safetensors": "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
        },
    ),
    "intfloat/e5-small-v2": Pin(
        "ffb93f3bd4047442299a41ebb6fa998a38507c52",
        {
            "config.json": "5dfb0363cd0243be179c03bcaafd1542d0fbb95e8cbcf575fff3e229342adc2f",
            "tokenizer.json": "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
            "model.safetensors": "45bfa60070649aae2244fbc9d508537779b93b6f353c17b0f95ceccb1c5116c1",
        },
    ),
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": Pin(
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        {
            "config.json": "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e",
            "tokenizer.json": "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
            "model.safetensors": "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
        },
    ),
}


def is_offline() -> bool:
    """Return whether ROBUST_REPR_OFFLINE, or else HF_HUB_OFFLINE, forbids downloads."""
    value = os.environ.get(_offline_variable(), "").strip().lower()
    return value not in ("", "0", "false", "no", "off")


def _offline_variable() -> str:
    return "ROBUST_REPR_OFFLINE" if os.environ.get("ROBUST_REPR_OFFLINE") else "HF_HUB_OFFLINE"


def sha256(path: Path) -> str:
    """Return the SHA-256 of a file, in hexadecimal."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def download(url: str, checksum: str, target: Path, patience: float = 30) -> None:
    """Download `url` to `target` atomically, and verify a `checksum` such as `sha256:...`.

    Raises `DownloadError` on any failure, or once the server has been silent for `patience`
    seconds.
    """
    import pooch

    _refuse_if_offline(url)
    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=patience)
    try:
        with cleanup_before_termination():
            pooch.retrieve(url, checksum, target.name, target.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        wrong_file = "does not match the known hash" in str(error)
        reason = "it has the wrong checksum" if wrong_file else _root_cause(error)
        raise DownloadError(f"downloading {url} failed ({reason})") from error


def hub_file(repository: str, name: str) -> Path:
    """Return the local path of the file `name` of a Hugging Face model, downloading it if needed.

    A model in `PINS` comes from its pinned commit, or from `main` if a mirror serves nothing else.
    In both cases its checksum is verified.
    """
    pin = PINS.get(repository)
    if pin is None:
        return _cached(repository, name, "main") or _from_hub(repository, name, "main")
    path = _cached(repository, name, pin.revision) or _cached(repository, name, "main")
    if path is None:
        try:
            path = _from_hub(repository, name, pin.revision)
        except NoSuchFile:
            path = _from_hub(repository, name, "main")
    if sha256(path) != pin.checksums[name]:
        if pin.revision in path.parts:
            raise DownloadError(f"{path.resolve()} is damaged; delete it to download it again")
        messages.warn(
            f"{path} is not the file of commit {pin.revision[:7]}, so results may differ from the "
            f"published ones. To get it: hf download {repository} {name} --revision {pin.revision}"
        )
    return path


def _cached(repository: str, name: str, revision: str) -> Path | None:
    import huggingface_hub

    path = huggingface_hub.try_to_load_from_cache(repository, name, revision=revision)
    if path is huggingface_hub._CACHED_NO_EXIST and repository not in PINS and is_offline():
        raise NoSuchFile(f"{repository} has no {name}")
    return Path(path) if isinstance(path, str) else None


def _from_hub(repository: str, name: str, revision: str) -> Path:
    import huggingface_hub

    url = huggingface_hub.hf_hub_url(repository, name, revision=revision)
    _refuse_if_offline(url)
    try:
        return Path(huggingface_hub.hf_hub_download(repository, name, revision=revision))
    except Exception as error:  # The client raises its own errors and those of its transports.
        responses = (getattr(each, "response", None) for each in (error, error.__cause__))
        is_absent = any(getattr(each, "status_code", 0) in _ABSENT for each in responses)
        kind = NoSuchFile if is_absent else DownloadError
        raise kind(f"downloading {url} failed ({_hub_reason(error)})") from error


def _hub_reason(error: Exception) -> str:
    """Return a short cause and remedy for an error of the Hugging Face client."""
    from huggingface_hub import constants, errors

    if constants.HF_HUB_OFFLINE:
        return "it is not cached, and HF_HUB_OFFLINE forbids downloads; unset that"
    if isinstance(error, errors.GatedRepoError):
        return "the model is gated; accept its terms on its page, then set HF_TOKEN"
    if isinstance(error, errors.RepositoryNotFoundError):
        return "there is no such model; check its name, or set HF_TOKEN if it is private"
    if isinstance(error, errors.LocalEntryNotFoundError):
        return f"{_root_cause(error)}; check the network, or name a mirror in HF_ENDPOINT"
    if isinstance(error, errors.EntryNotFoundError):
        return "the model has no such file"
    return _root_cause(error)


def _refuse_if_offline(url: str) -> None:
    if is_offline():
        raise DownloadError(f"{url} is not cached, and {_offline_variable()} forbids downloads")


def _root_cause(error: BaseException) -> str:
    """Return the first line of the innermost chained error, which is usually the clearest."""
    seen = [error]
    while (inner := error.__cause__ or error.__context__) and inner not in seen:
        if isinstance(inner, DownloadError):  # It belongs to an earlier attempt.
            break
        seen.append(error := inner)
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__

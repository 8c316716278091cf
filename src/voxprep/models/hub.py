"""Files from the Hugging Face hub. What is in its cache is used without asking the network."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path, PurePosixPath


class HubError(Exception):
    """The hub did not supply a file. The message is the cause, in a few words."""


class _AbsentError(HubError):
    """The hub answered that the repository has no such file."""


def fetch_file(repository: str, name: str) -> Path:
    return _cached(repository, name) or _download(repository, name)


def fetch_folder(
    repository: str, folder: str, required: Sequence[Sequence[str]], optional: Sequence[str]
) -> Path:
    """The local folder that holds one file from each `required` group, and those of `optional` that exist."""

    def inside(names: Sequence[str]) -> list[str]:
        return [str(PurePosixPath(folder, name)) for name in names]

    cached = [next(filter(None, (_cached(repository, n) for n in inside(g))), None) for g in required]
    if all(cached) and cached[0]:
        return cached[0].parent
    # The optional files come first, so that an interrupted download never looks complete.
    for name in inside(optional):
        _first_present(repository, [name])
    for group in required:
        path = _first_present(repository, inside(group))
        if path is None:
            raise HubError(f"it has no {' or '.join(inside(group))}")
        local = path.parent
    return local


def _first_present(repository: str, names: Sequence[str]) -> Path | None:
    for name in names:
        try:
            return _download(repository, name)
        except _AbsentError:
            continue
    return None


def _cached(repository: str, name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        path = try_to_load_from_cache(repository, name)
    except ValueError as error:
        raise HubError("that is not a valid repository name") from error
    return Path(path) if isinstance(path, str) else None


def _download(repository: str, name: str) -> Path:
    from huggingface_hub import constants, errors, hf_hub_download

    if constants.HF_HUB_OFFLINE:
        raise HubError("HF_HUB_OFFLINE is set and it is not in the cache")
    try:
        return Path(hf_hub_download(repository, name))
    except errors.LocalEntryNotFoundError as error:
        raise HubError(_brief(error.__cause__ or error)) from error
    except errors.EntryNotFoundError as error:
        raise _AbsentError(f"it has no {name}") from error
    # The client's errors share no base class, and its HTTP library differs between releases.
    except Exception as error:
        raise HubError(_brief(error)) from error


def _brief(error: BaseException) -> str:
    status = getattr(getattr(error, "response", None), "status_code", None)
    return f"HTTP {status}" if status else (str(error).strip().splitlines() or [type(error).__name__])[0]

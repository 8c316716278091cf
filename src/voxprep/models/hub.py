"""Files from the Hugging Face hub. What is in its cache is used without asking the network."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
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

    def snapshot(local: Path) -> Path:
        return (local, *local.parents)[len(PurePosixPath(folder).parts)]

    cached = [next(filter(None, (_cached(repository, n) for n in inside(g))), None) for g in required]
    if all(cached) and cached[0]:
        _complete(repository, snapshot(cached[0].parent), inside(optional))
        return cached[0].parent
    # The optional files come first, so that an interrupted download never looks complete.
    absent = [name for name in inside(optional) if not _first_present(repository, [name])]
    for group in required:
        path = _first_present(repository, inside(group))
        if path is None:
            raise HubError(f"it has no {' or '.join(inside(group))}")
        local = path.parent
    for name in absent:
        _note_absence(snapshot(local), name)
    return local


def _complete(repository: str, snapshot: Path, names: Sequence[str]) -> None:
    """Another program may have cached a model without the small files that say how to feed it.

    They are asked for once, at the cached commit. If the hub does not answer, the cache serves as it is.
    """
    for name in names:
        if (snapshot / name).exists() or _absence_marker(snapshot, name).exists():
            continue
        try:
            _download(repository, name, snapshot.name)
        except _AbsentError:
            _note_absence(snapshot, name)
        except HubError:
            return


def _absence_marker(snapshot: Path, name: str) -> Path:
    return snapshot.parent.parent / ".no_exist" / snapshot.name / name


def _note_absence(snapshot: Path, name: str) -> None:
    """The client leaves this marker itself only if the answer names a commit, which some mirrors omit."""
    marker = _absence_marker(snapshot, name)
    with suppress(OSError):
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()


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


def _download(repository: str, name: str, commit: str | None = None) -> Path:
    from huggingface_hub import constants, errors, hf_hub_download

    if constants.HF_HUB_OFFLINE:
        raise HubError("HF_HUB_OFFLINE is set and it is not in the cache")
    try:
        return Path(hf_hub_download(repository, name, revision=commit))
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

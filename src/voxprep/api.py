"""The Python interface. Its options are the command line's, with underscores for dashes."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from voxprep.corpus.clip import Hints
from voxprep.corpus.files import absolute
from voxprep.corpus.languages import require_language
from voxprep.corpus.read import read_corpus
from voxprep.engine.build import Build, Policy
from voxprep.engine.hardware import Hardware
from voxprep.engine.progress import Progress
from voxprep.engine.report import Report
from voxprep.errors import UsageError
from voxprep.targets import aligner_class, target_class
from voxprep.targets.audit.report import CheckReport
from voxprep.targets.target import Target, TargetOptions

PathLike = str | os.PathLike[str]
Models = Mapping[str, PathLike] | Iterable[str] | None
_HINTS = ("language", "speaker", "audio_dir", "encoding", "format", "transcribe")


def prepare(
    target: str,
    input: PathLike,
    out: PathLike,
    *,
    version: str | None = None,
    trainer: PathLike | None = None,
    model: Models = None,
    lexicon: PathLike | None = None,
    language: str | None = None,
    speaker: str | None = None,
    audio_dir: PathLike | None = None,
    encoding: str | None = None,
    format: str | None = None,
    transcribe: bool = False,
    audit: bool = False,
    require: str | Iterable[str] | None = None,
    device: str = "auto",
    workers: int | None = None,
    precision: str = "auto",
    ray: str | None = None,
    dry_run: bool = False,
    overwrite: bool = False,
    refit: bool = False,
    max_skipped: float = 0.5,
    progress: Progress | None = None,
    **options: Any,
) -> Report:
    """Make `out` the `target` trainer's training set for `input`, computing only what has changed.

    `model` maps roles to files, folders or hub ids, or lists `ROLE=WHERE` strings. `options` are those
    of one target alone. Raises `VoxprepError` when the run cannot go on, and its subclass
    `TooManySkippedError`, which holds the report, when too little is kept.
    """
    model = _roles(model)
    given = dict(locals())
    return _build(prepare, make_target(target, version, trainer, model, lexicon, options), given)


def align(
    input: PathLike,
    out: PathLike,
    *,
    model: Models = None,
    lexicon: PathLike | None = None,
    language: str | None = None,
    speaker: str | None = None,
    audio_dir: PathLike | None = None,
    encoding: str | None = None,
    format: str | None = None,
    transcribe: bool = False,
    audit: bool = False,
    require: str | Iterable[str] | None = None,
    device: str = "auto",
    workers: int | None = None,
    precision: str = "auto",
    ray: str | None = None,
    dry_run: bool = False,
    overwrite: bool = False,
    refit: bool = False,
    max_skipped: float = 0.5,
    progress: Progress | None = None,
    **options: Any,
) -> Report:
    """Write word and phone timings for `input` to `out`, with an aligner trained on `input` itself.

    With a `vits` model, write that checkpoint's token alignments instead. `options` are those of the one
    aligner or the other. Raises as `prepare` does.
    """
    model = _roles(model)
    given = dict(locals())
    own = {option: value for option, value in options.items() if value is not None}
    recipe = aligner_class(model)(TargetOptions(None, None, model, _path(lexicon), own, transcribe))
    return _build(align, recipe, given)


def _build(command: Callable[..., Report], recipe: Target, given: dict[str, Any]) -> Report:
    """`given` holds the command's arguments by name."""
    # These load NumPy, which `--help`, `clips` and `phonemes` can do without.
    from voxprep.curation.call import storable
    from voxprep.curation.curator import Curator, Subject

    given |= given.pop("options")
    require, ray, out = given["require"], given["ray"], absolute(Path(given["out"]))
    given["require"] = [require] if isinstance(require, str) else list(map(str, require or ()))
    if ray is not None:
        from voxprep.engine.cluster import check_address

        check_address(ray)
    hardware = Hardware(given["device"], given["workers"], given["precision"], remote=bool(ray))
    hints = make_hints(*(given[name] for name in _HINTS), needs_text=recipe.needs_text)
    policy = Policy(given["dry_run"], given["overwrite"], given["refit"], given["max_skipped"])
    subject = Subject(recipe.name, recipe.version, recipe.needs_text, lambda: recipe.lexicon, recipe.sounds)
    curator = Curator(subject, out, command.__name__, storable(given, command.__kwdefaults__ or {}))
    corpus = read_corpus(absolute(Path(given["input"])), hints)
    return Build(recipe, corpus, out, hardware, policy, given["progress"] or Progress(), curator, ray).run()


def check(
    target: str,
    folder: PathLike,
    *,
    version: str | None = None,
    trainer: PathLike | None = None,
    config: PathLike | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> CheckReport:
    """Audit a prepared folder, whoever made it. It loads no model and changes nothing.

    Problems are in the report. Raises `VoxprepError` if the folder cannot be read or is of another kind.
    """
    from voxprep.targets.audit.run import run_check

    recipe = make_target(target, version, trainer, None, None, options)
    return run_check(recipe, absolute(Path(folder)), _path(config), workers, progress or Progress())


def make_target(
    name: str,
    version: str | None,
    trainer: PathLike | None,
    model: Models,
    lexicon: PathLike | None,
    own: Mapping[str, Any],
) -> Target:
    given = {option: value for option, value in own.items() if value is not None}
    return target_class(name)(TargetOptions(version, _path(trainer), _roles(model), _path(lexicon), given))


def make_hints(
    language: str | None,
    speaker: str | None,
    audio_dir: PathLike | None,
    encoding: str | None,
    format: str | None,
    transcribe: bool,
    *,
    needs_text: bool,
) -> Hints:
    code = language and require_language(language)
    return Hints(code, speaker, _path(audio_dir), encoding, needs_text, transcribe, format)


def _path(path: PathLike | None) -> Path | None:
    return None if path is None else absolute(Path(path))


def _roles(model: Models) -> dict[str, str]:
    if isinstance(model, Mapping):
        return {role: os.fspath(where) for role, where in model.items()}
    roles = {}
    for entry in [model] if isinstance(model, str) else model or ():
        role, _, where = entry.partition("=")
        if not where:
            raise UsageError(f"--model takes ROLE=WHERE, such as speech=models/hubert, not {entry!r}.")
        roles[role] = where
    return roles

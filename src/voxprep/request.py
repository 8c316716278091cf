"""Works out a run's settings from the defaults, the saved ones, a file and the options, and saves them."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from voxprep.engine.atomic import digest_of, lack_of_room, write_file
from voxprep.engine.lists import keep_copy
from voxprep.engine.state import State
from voxprep.errors import InputError, ModelError, UsageError, VoxprepError, setting
from voxprep.readers.files import STATE_FOLDER
from voxprep.settings import RunOptions, Settings, model_roles, no_such_option
from voxprep.settings_file import NAME, SettingsFile, encode, plain_values
from voxprep.targets import ALIGNERS, TARGETS, aligner_name, settings_class

_TABLE = "settings"


def saved_settings(out: Path, *, or_last_call: bool = False) -> SettingsFile | None:
    """Read a set's settings. A set that never had the file takes them from its stored call."""
    if os.path.exists(out / NAME):  # noqa: PTH110 (Path's raises on a name that is too long)
        return SettingsFile.read(out / NAME)
    if not _never_saved(out):
        return SettingsFile.from_catalog(out) if or_last_call else None
    if (call := SettingsFile.from_catalog(out)) and call.target in TARGETS:
        # Such a set is from before voices and backgrounds were checked, and it keeps its clips.
        return replace(call, content={**call.content, "voice": "any", "clean": "off"})
    return call


def _never_saved(out: Path) -> bool:
    return not os.path.exists(out / STATE_FOLDER / f"{_TABLE}.jsonl")  # noqa: PTH110


def known_options(owner: str, options: Mapping[str, object], names: Collection[str]) -> dict[str, object]:
    """Refuse the options that are not in `names`. One that is another target's may be None."""
    for name, value in options.items():
        if name not in names:
            others = [t for t in TARGETS | ALIGNERS if t != owner and name in settings_class(t).model_fields]
            if value is not None or not others:
                belongs = f" It belongs to {', '.join(others)}." if 0 < len(others) < len(TARGETS) else ""
                raise UsageError(no_such_option(owner, name, names) + belongs)
    return {name: value for name, value in options.items() if name in names}


@dataclass(frozen=True)
class Request:
    """One run of `prepare`, `align` or `update`. `input` is None for clips in memory."""

    settings: Settings
    run: RunOptions
    input: Path | None
    out: Path
    steps: Sequence[str]
    inherited: str
    """Names the settings that came from a file and not from this call, if there are any."""
    saved: SettingsFile | None

    @classmethod
    def resolve(
        cls,
        command: str,
        target: str,
        source: Path | None,
        out: Path,
        steps: Sequence[str] | None,
        options: Mapping[str, object],
    ) -> Request:
        """Merge the layers of settings, the later winning. Only `prepare` is given its `target`."""
        given = dict(options)
        if isinstance(start := given.get("settings"), Settings):
            given = _merged(start.model_dump(exclude_unset=True), given | {"settings": None})
        run = RunOptions.of({name: given.pop(name) for name in RunOptions.model_fields if name in given})
        saved = _saved(out, run, is_update=command == "update")
        file = SettingsFile.read(run.settings) if run.settings else None
        if command == "update":
            target, source = _made_from(out, saved, file)
        files = [one for one in (None if run.reset else saved, file) if one]
        if command == "align":
            models = [{"model": f.content["model"]} for f in files if "model" in f.content]
            target = aligner_name(model_roles(_merged(*models, given).get("model") or {}))
        kind = settings_class(target)
        if file and file.target not in ("", target):
            raise UsageError(
                f"{file.path} is for {file.target}, not {target}. To use its other settings, remove its "
                "target line."
            )
        # Another target's settings do not carry over, and the engine refuses a folder that holds its set.
        files = [one for one in files if one.target in ("", target)]
        if steps is None:
            _refuse_lost_steps(files)
        given = known_options(target, given, [*kind.model_fields, *RunOptions.model_fields])
        layers = [one.values(kind, source) for one in files]
        values = _merged(*layers, given)
        inherited = _inherited(files, values, given)
        with naming_inherited(inherited):
            return cls(kind.of(values), run, source, out, steps or (), inherited, saved)

    def arguments(self) -> dict[str, object]:
        """Return the call in the form that the catalog and the settings file store."""
        return _arguments(self.settings, self.input, self.steps)

    @contextmanager
    def saving(self, state: State, notes: list[str]) -> Iterator[None]:
        """Save the settings before the work, and take them back if the run is refused.

        The folder must be locked. `notes` gains what the summary should say of the settings.
        """
        table, path, before = state.table(_TABLE), self.out / NAME, self._saved_arguments()
        if isinstance(last := table.get("last", before), dict):
            notes += self._change_notes(last)
        if self.run.dry_run:
            yield
            return
        present, entries = path.read_bytes() if path.is_file() else None, dict(table)
        earlier = present
        if present is None and before and _never_saved(self.out):
            # These came from the stored call, which even a refused run may replace.
            earlier = self._encode(before)
            entries = {"last": before, "digest": digest_of(earlier)}
        written = self._save(before, present, table.get("digest"), notes)
        table.update({"last": self.arguments()} | ({"digest": digest_of(written)} if written else {}))
        try:
            yield
        except VoxprepError as error:
            if lack_of_room(error):
                raise
            if earlier is None:
                path.unlink(missing_ok=True)
            elif written:
                write_file(self.out, NAME, earlier)
            table.remove(set(table) - set(entries))
            table.update(entries)
            if written and before != self.arguments():
                notes.append("This run's settings were not saved.")
            raise

    def _change_notes(self, last: Mapping[str, object]) -> Iterator[str]:
        settings = self.settings
        if changes := _changes(last, self.arguments(), type(settings)):
            yield f"Changed settings: {'; '.join(changes)}."
        version, models = last.get("version", settings.declarations()["version"].default), last.get("model")
        if version != settings.version and isinstance(models, dict):
            kept = [role for role, where in settings.model.items() if models.get(role) == where]
            if kept:
                yield f"These models were chosen for {version}: {', '.join(kept)}. Check that they suit."

    def _save(
        self, before: Mapping[str, object] | None, present: bytes | None, ours: object, notes: list[str]
    ) -> bytes | None:
        """Write the file unless it already says the same, and return what was written."""
        is_here = self.saved and self.saved.content.get("out") == self.out.as_posix()
        if present is not None and is_here and before == self.arguments():
            return None
        if present is not None and digest_of(present) != ours:
            copy = keep_copy(self.out, NAME)
            notes.append(f"{NAME} was written anew. Your version of it is now {copy}.")
        write_file(self.out, NAME, data := self._encode(self.arguments()), durable=True)
        return data

    def _encode(self, arguments: Mapping[str, object]) -> bytes:
        return encode({**arguments, "out": self.out.as_posix()}, type(self.settings))

    def _saved_arguments(self) -> dict[str, object] | None:
        """Return the saved settings in the form of `arguments`, if they are valid for this target."""
        if not (saved := self.saved) or saved.target != self.settings.target:
            return None
        kind = type(self.settings)
        with suppress(VoxprepError):
            return _arguments(kind.of(saved.values(kind, self.input)), saved.input(), saved.steps)
        return None


@contextmanager
def naming_inherited(inherited: str) -> Iterator[None]:
    """Add the settings that came from a file to an error that one of them may have caused."""
    try:
        yield
    except (UsageError, InputError, ModelError) as error:
        if inherited:
            error.args = (f"{error.message} {inherited}",)
        raise


def _saved(out: Path, run: RunOptions, *, is_update: bool) -> SettingsFile | None:
    try:
        return saved_settings(out, or_last_call=is_update)
    except VoxprepError as error:
        if is_update:
            raise
        if run.reset:
            return None
        error.args = (f"{error.message} Or set the file aside with {setting('reset', True)}.",)
        raise


def _made_from(out: Path, *files: SettingsFile | None) -> tuple[str, Path]:
    """Return the target and the input for `update`. The set's own come before those of a given file."""
    for file in filter(None, files):
        if file.content.get("in_memory"):
            raise InputError(
                f"The set in {file.path.parent} was made from clips in a Python program, and those are not "
                "saved. Run that program again to update it."
            )
        if file.target and (source := file.input()):
            return file.target, source
    raise InputError(f"{out} does not say how it was made. Run voxprep prepare into this folder first.")


def _refuse_lost_steps(files: Sequence[SettingsFile]) -> None:
    for file in files:
        if file.steps:
            raise InputError(
                f"The set in {file.path.parent} was made with a Python program's own steps "
                f"({', '.join(file.steps)}), and those are not saved. Pass them again from Python, or make "
                f"the set without them: {setting('steps', [])}."
            )


def _merged(*layers: Mapping[str, object]) -> dict[str, object]:
    """Merge settings, the later winning. Models are merged by role, and no models at all clears them."""
    merged: dict[str, object] = {}
    for layer in layers:
        earlier = merged.get("model") or {}
        merged |= layer
        if models := layer.get("model"):
            merged["model"] = model_roles(earlier) | model_roles(models)
    return merged


def _inherited(
    files: Sequence[SettingsFile], values: Mapping[str, object], given: Mapping[str, object]
) -> str:
    kept = {name: value for name, value in values.items() if name not in given}
    if given.get("model"):
        own = model_roles(given["model"])
        kept["model"] = {
            role: where for role, where in model_roles(values["model"]).items() if role not in own
        }
    if not (named := [setting(name, value) for name, value in kept.items() if value not in ("", [], {})]):
        return ""
    places = " and ".join("the last run" if file.is_call else str(file.path) for file in files)
    return f"Settings taken from {places}: {', '.join(named)}. To clear one, give {setting('NAME', None)}."


def _arguments(settings: Settings, source: Path | None, steps: Sequence[str]) -> dict[str, object]:
    about: dict[str, object] = {"target": settings.target}
    about |= {"input": source.as_posix()} if source else {"in_memory": True}
    return about | ({"steps": list(steps)} if steps else {}) | plain_values(settings)


def _changes(old: Mapping[str, object], new: Mapping[str, object], kind: type[Settings]) -> list[str]:
    declared = kind.declarations()

    def flat(values: Mapping[str, object]) -> dict[str, str]:
        shown: dict[str, str] = {}
        for name, value in ({name: one.default for name, one in declared.items()} | dict(values)).items():
            if isinstance(value, dict):
                shown |= {f"{setting(name)} {role}": str(where) for role, where in value.items()}
            elif value not in (None, ()):
                shown[setting(name) if name in declared else name] = _shown(value)
        return shown

    was, now = flat(old), flat(new)
    changed = (name for name in was | now if was.get(name) != now.get(name))
    return [f"{name} from {was.get(name, 'unset')} to {now.get(name, 'unset')}" for name in changed]


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)

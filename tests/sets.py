"""Making small inputs, running the command line, and comparing prepared folders."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile
from typer.testing import CliRunner

from voxprep.cli import app


def voice(seconds=1.5, rate=32000, seed=0, peak=0.5):
    """A voiced sound with a wandering pitch and a syllable rhythm, different for each seed."""
    random = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate)) / rate
    pitch = random.uniform(110, 220) * (1 + 0.1 * np.sin(2 * np.pi * random.uniform(0.5, 2) * time))
    phase = 2 * np.pi * np.cumsum(pitch) / rate
    wave = sum(random.uniform(0.2, 1) / k * np.sin(k * phase) for k in range(1, 12))
    wave = wave * (0.6 + 0.4 * np.sin(2 * np.pi * 4 * time)) + 0.01 * random.standard_normal(len(time))
    return (wave * peak / np.abs(wave).max()).astype(np.float32)


def record(path, seconds=1.5, rate=32000, seed=0, peak=0.5, **options):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, voice(seconds, rate, seed, peak), rate, **options)
    return path


def write_list(path, lines):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())
    return path


def cli(*arguments, stdin=None):
    """Run a command in this process. A crash is raised, so it cannot pass for exit status 1."""
    return CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)


def cli_json(*arguments, status=0):
    result = cli(*arguments, "--json")
    assert result.exit_code == status, result.output
    return json.loads(result.stdout)


def imported_by(*arguments):
    """The top-level modules that a successful command imports in a process of its own."""
    command = [sys.executable, "-X", "importtime", "-m", "voxprep", *map(str, arguments)]
    log = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stderr
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}


def set_files(out):
    """The trainer's files in a prepared folder, by relative path, without the configs that name it."""
    files = {path.relative_to(out).as_posix(): path for path in Path(out).rglob("*") if path.is_file()}
    ours = (".voxprep", "report.html", "clips.csv", "edits.jsonl", "voxprep.toml")
    ours += ("train_sovits.json", "train_gpt.yaml")
    return {name: path for name, path in sorted(files.items()) if not name.startswith(ours)}


def relative_error(ours, reference):
    ours, reference = np.asarray(ours, np.float64), np.asarray(reference, np.float64)
    assert ours.shape == reference.shape
    return np.linalg.norm(ours - reference) / np.linalg.norm(reference)

"""Lets the networks be imported on a machine that has only torch and transformers."""

import sys
import types
from pathlib import Path


def register_package():
    """voxprep's own __init__ imports the whole product. If that fails, an empty package takes its place."""
    try:
        import voxprep  # noqa: F401
    except ImportError:
        package = sys.modules["voxprep"] = types.ModuleType("voxprep")
        package.__path__ = [str(Path(__file__).resolve().parents[2] / "src" / "voxprep")]

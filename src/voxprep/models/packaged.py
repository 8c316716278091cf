"""Find and open the ONNX models that come inside other packages."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from voxprep.errors import ModelError, ModelNotFoundError
from voxprep.models.locate import ModelFiles
from voxprep.models.onnx import open_session


class PackagedModel(NamedTuple):
    """Names an ONNX file in a package, and the least version of that package which has it."""

    role: str
    package: str
    file: str
    least_version: str

    def locate(self, purpose: str) -> ModelFiles:
        """Find the file without importing its package. `purpose` says in an error what needs it."""
        spec = find_spec(self.package.replace("-", "_"))
        if not (spec and spec.origin and (path := Path(spec.origin).parent / self.file).is_file()):
            raise ModelNotFoundError(f"{purpose} needs {self.package}'s {self.file}. {self._remedy()}")
        return ModelFiles(self.role, path, (path,), self.package)

    def open(self, path: Path, threads: int) -> Any:
        """Start an onnxruntime session for the file, on the CPU."""
        return open_session(path.read_bytes(), path, threads, self._remedy())

    def open_in_parts(self, path: Path, threads: int, cuts: Sequence[str]) -> list[Callable[[Any], Any]]:
        """Cut a graph of one input and one output at the named tensors. The parts take any shape."""
        import onnx.utils

        try:
            model = onnx.load_from_string(path.read_bytes())
            names = [model.graph.input[0].name, *cuts, model.graph.output[0].name]
            del model.graph.value_info[:]
            model.graph.value_info.extend(onnx.helper.make_tensor_value_info(cut, 1, None) for cut in cuts)
            extractor = onnx.utils.Extractor(model)
            parts = [(a, extractor.extract_model([a], [b]).SerializeToString()) for a, b in pairwise(names)]
        except Exception as error:  # protobuf's errors share no base class.
            raise ModelError(f"{path} cannot be loaded ({error}). {self._remedy()}") from error
        return [
            partial(_run, open_session(data, path, threads, self._remedy()), name) for name, data in parts
        ]

    def _remedy(self) -> str:
        wanted = f"{self.package}>={self.least_version}"
        return f'Install it with: pip install --force-reinstall --no-deps "{wanted}"'


def _run(session: Any, name: str, value: Any) -> Any:
    return session.run(None, {name: value})[0]

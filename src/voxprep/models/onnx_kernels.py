"""What onnxruntime computes faster than torch on a CPU: 8-bit products, and one query's attention.

Each call takes one thread, and many threads may call at once.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import onnx.parser
import onnxruntime
import torch
from onnx import TensorProto
from torch import Tensor

# Processors without VNNI add pairs of products in 16 bits, which weights of seven bits cannot overflow.
_WEIGHT_LIMIT = 63
_ROWS_AT_ONCE = 64
_HEADER = '<ir_version: 8, opset_import: ["" : 17, "com.microsoft" : 1]>'
_LINEAR = """
linear (float[a, b, inputs] x) => (float[a, b, outputs] y)
<float unit = {0.007874016}, uint8 zero = {128}, float least = {1e-12}> {
    highest = ReduceMax<axes = [-1]>(x)
    lowest = ReduceMin<axes = [-1]>(x)
    deepest = Neg(lowest)
    peak = Max(highest, deepest, least)
    inverse = Reciprocal(peak)
    scaled = Mul(x, inverse)
    rounded = QuantizeLinear(scaled, unit, zero)
    product = com.microsoft.MatMulIntegerToFloat(rounded, weight, unit, scale, zero)
    restored = Mul(product, peak)
    y = Add(restored, bias)
}
"""
_ATTENTION = """
attention (float[a, b, c, d] query, float[a, b, d, e] keys, float[a, b, e, d] values)
=> (float[a, b, c, d] y) {
    scores = MatMul(query, keys)
    weights = Softmax<axis = -1>(scores)
    y = MatMul(weights, values)
}
"""


def _options() -> Any:
    options = onnxruntime.SessionOptions()
    # A network has hundreds of sessions, and each one's arena would keep its largest result.
    options.intra_op_num_threads, options.enable_cpu_mem_arena, options.enable_mem_pattern = 1, False, False
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return options


@cache
def _attention() -> Any:
    model = onnx.parser.parse_model(_HEADER + _ATTENTION).SerializeToString()
    return onnxruntime.InferenceSession(model, _options(), ["CPUExecutionProvider"])


def attend(query: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Equal torch's attention. It is quick for keys that are stored transposed."""
    inputs = {"query": query / query.shape[-1] ** 0.5, "keys": keys.mT, "values": values}
    return torch.from_numpy(_attention().run(["y"], {name: x.numpy() for name, x in inputs.items()})[0])


@cache
def _model(inputs: int, outputs: int) -> bytes:
    """Give the graph without its weights, which each session is handed."""
    model = onnx.parser.parse_model(_HEADER + _LINEAR)
    for name, kind, shape in (
        ("weight", TensorProto.INT8, [inputs, outputs]),
        ("scale", TensorProto.FLOAT, [outputs]),
        ("bias", TensorProto.FLOAT, [outputs]),
    ):
        tensor = model.graph.initializer.add(
            name=name, data_type=kind, dims=shape, data_location=TensorProto.EXTERNAL
        )
        tensor.external_data.add(key="location", value=name)
    return bytes(model.SerializeToString())


class Int8Linear:
    """Maps `[a, b, inputs]` by the matrices, side by side.

    Each row of the weights and of the input has its own scale, so no row's result depends on another.
    """

    def __init__(self, matrices: Sequence[Tensor], bias: Tensor) -> None:
        weight, scale = torch.empty(matrices[0].shape[1], len(bias), dtype=torch.int8), torch.empty(len(bias))
        done = 0
        for rows in (part.float() for matrix in matrices for part in torch.split(matrix, _ROWS_AT_ONCE)):
            own = slice(done, done := done + len(rows))
            scale[own] = rows.abs().amax(1).clamp_(min=1e-12) / _WEIGHT_LIMIT
            weight[:, own] = (rows / scale[own, None]).round_().to(torch.int8).T
        options = _options()
        # The session copies them.
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(t.numpy()) for t in (weight, scale, bias)]
        options.add_external_initializers(["weight", "scale", "bias"], values)
        self._session = onnxruntime.InferenceSession(_model(*weight.shape), options, ["CPUExecutionProvider"])

    def __call__(self, x: Tensor) -> Tensor:
        return torch.from_numpy(self._session.run(["y"], {"x": x.numpy()})[0])

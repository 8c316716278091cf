"""Runs HTS-AT, the Swin transformer that is CLAP's audio tower, on spectrograms of ten seconds."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from voxprep.models.kernels import LayerNorm, Linear
from voxprep.models.weights import Weights

BANDS = 64
SETTINGS = {
    "num_mel_bins": BANDS,
    "spec_size": 256,
    "window_size": 8,
    "patch_stride": [4, 4],
    "hidden_act": "gelu",
    "layer_norm_eps": 1e-5,
}
"""What the network implements. The rest of its shape is read from its weights."""
_SIDE, _PATCH, _WINDOW, _EPS = 256, 4, 8, 1e-5
_STRIPS = _SIDE // BANDS
_MASKED = -100.0

Product = Callable[[Tensor], Tensor]
MakeProduct = Callable[[Tensor, Tensor], Product]
"""Makes a linear layer from its weight and bias."""


def _batch_norm(weights: Weights, name: str, size: int) -> tuple[Tensor, Tensor]:
    """Give a batch norm as a scale and a shift."""
    gain, shift, mean, variance = (
        weights.get(f"{name}.{part}", size) for part in ("weight", "bias", "running_mean", "running_var")
    )
    scale = gain * (variance + _EPS).rsqrt()
    return scale, shift - mean * scale


def _patches(images: Tensor, width: int) -> Tensor:
    """Cut [..., side, side] into [..., rows, columns, values]. Columns that are left over are dropped."""
    return images.unfold(-2, _PATCH, _PATCH).unfold(-2, width, width).flatten(-2)


class _Fusion:
    """Blends the patches of the whole clip with those of its three crops."""

    def __init__(self, weights: Weights, at: str, width: int) -> None:
        def pointwise(branch: str, number: int, outputs: int | None, inputs: int) -> Linear:
            name = f"{at}.fusion_model.{branch}_att"
            weight = weights.get(f"{name}.{number}.weight", outputs, inputs, 1, 1).flatten(1)
            scale, shift = _batch_norm(weights, f"{name}.{number + 1}", len(weight))
            bias = weights.get(f"{name}.{number}.bias", len(weight)) * scale + shift
            return Linear(weights.place(weight * scale[:, None]), weights.place(bias))

        weight = weights.take(f"{at}.mel_conv2d.weight", width, 1, _PATCH, 3 * _PATCH).flatten(1)
        self._crops = Linear(weight, weights.take(f"{at}.mel_conv2d.bias", width))
        self._gates = []
        for branch, first in (("local", 0), ("global", 1)):
            narrow = pointwise(branch, first, None, width)
            self._gates.append((narrow, pointwise(branch, first + 3, width, len(narrow.weight))))

    def __call__(self, whole: Tensor, crops: Tensor) -> Tensor:
        local = self._crops(_patches(crops, 3 * _PATCH)).transpose(1, 2).flatten(2, 3)
        local = functional.pad(local, (0, 0, 0, whole.shape[2] - local.shape[2]))
        both = whole + local
        near, far = (
            widen(narrow(x).relu_())
            for (narrow, widen), x in zip(self._gates, (both, both.mean((1, 2), keepdim=True)), strict=True)
        )
        return 2 * torch.lerp(local, whole, (near + far).sigmoid_())


def _windows(grid: Tensor, shift: int) -> Tensor:
    """Rearrange [side, side] into [windows, places in a window], after moving it up and left by `shift`."""
    grid = grid.roll((-shift, -shift), (0, 1))
    return grid.unfold(0, _WINDOW, _WINDOW).unfold(1, _WINDOW, _WINDOW).reshape(-1, _WINDOW**2)


class _Block:
    """Attends within windows of eight by eight patches, then applies two layers to each patch."""

    def __init__(
        self, weights: Weights, at: str, width: int, side: int, shift: int, make: MakeProduct
    ) -> None:
        def product(names: list[str], outputs: int | None, inputs: int) -> Product:
            parts = [Linear.read(weights, f"{at}.{name}", outputs, inputs) for name in names]
            return make(*(torch.cat([getattr(part, kind) for part in parts]) for kind in ("weight", "bias")))

        self._before, self._after = (
            LayerNorm.read(weights, f"{at}.layernorm_{name}", width, _EPS) for name in ("before", "after")
        )
        self._project = product(
            [f"attention.self.{name}" for name in ("query", "key", "value")], width, width
        )
        self._merge = product(["attention.output.dense"], width, width)
        self._expand = product(["intermediate.dense"], None, width)
        self._contract = product(
            ["output.dense"], width, weights.shape(f"{at}.intermediate.dense.bias", None)[0]
        )

        table = weights.get(f"{at}.attention.self.relative_position_bias_table", (2 * _WINDOW - 1) ** 2, None)
        self._heads = table.shape[1]
        if width % self._heads:
            raise weights.error(f"{self._heads} attention heads do not divide its width of {width}")
        places = torch.arange(_WINDOW**2)
        places = places // _WINDOW * (2 * _WINDOW - 1) + places % _WINDOW
        bias = table[places[:, None] - places + len(table) // 2].permute(2, 0, 1)[None]
        if shift:
            # A window that the shift has wrapped around holds patches from opposite edges.
            wrapped = torch.arange(side) < shift
            regions = _windows(2 * wrapped[:, None] + wrapped, shift)
            bias = bias + _MASKED * (regions[:, None, :, None] != regions[:, None, None, :])
        self._bias = weights.place(bias).contiguous()
        order = _windows(torch.arange(side**2).view(side, side), shift).flatten()
        self._order, self._back = order.to(weights.device), order.argsort().to(weights.device)

    def __call__(self, x: Tensor) -> Tensor:
        """Map [clips, patches, width] to the same shape."""
        projected = self._project(self._before(x).index_select(1, self._order))
        shape = (-1, _WINDOW**2, 3, self._heads, x.shape[2] // self._heads)
        query, key, value = projected.view(shape).permute(2, 0, 3, 1, 4)
        bias = self._bias if 1 in (len(x), len(self._bias)) else self._bias.repeat(len(x), 1, 1, 1)
        attended = functional.scaled_dot_product_attention(query, key, value, bias)
        x = self._merge(attended.transpose(1, 2).reshape(x.shape)).index_select(1, self._back).add_(x)
        return self._contract(functional.gelu(self._expand(self._after(x)))).add_(x)


class _Merging:
    """Joins each square of four patches into one of twice the width."""

    def __init__(self, weights: Weights, at: str, width: int, side: int) -> None:
        self._side, self._norm = side, LayerNorm.read(weights, f"{at}.norm", 4 * width, _EPS)
        self._reduce = Linear(weights.take(f"{at}.reduction.weight", 2 * width, 4 * width))

    def __call__(self, x: Tensor) -> Tensor:
        squares = x.view(len(x), self._side // 2, 2, self._side // 2, 2, -1).permute(0, 1, 3, 4, 2, 5)
        return self._reduce(self._norm(squares.reshape(len(x), -1, 4 * x.shape[2])))


class Htsat:
    def __init__(self, weights: Weights, at: str, make: MakeProduct = Linear) -> None:
        weight = weights.take(f"{at}.patch_embed.proj.weight", None, 1, _PATCH, _PATCH).flatten(1)
        width, side = len(weight), _SIDE // _PATCH
        self._scale, self._shift = map(weights.place, _batch_norm(weights, f"{at}.batch_norm", BANDS))
        self._embed = Linear(weight, weights.take(f"{at}.patch_embed.proj.bias", width))
        self._fusion = _Fusion(weights, f"{at}.patch_embed", width)
        self._layers: list[Product] = [LayerNorm.read(weights, f"{at}.patch_embed.norm", width, _EPS)]
        for stage in range(weights.count(f"{at}.layers")):
            if stage:
                self._layers.append(_Merging(weights, f"{at}.layers.{stage - 1}.downsample", width, side))
                width, side = 2 * width, side // 2
            if side < _WINDOW:
                raise weights.error("its audio tower has more than four stages")
            for number in range(weights.count(blocks := f"{at}.layers.{stage}.blocks")):
                shift = _WINDOW // 2 if number % 2 and side > _WINDOW else 0
                self._layers.append(_Block(weights, f"{blocks}.{number}", width, side, shift, make))
        self._layers.append(LayerNorm.read(weights, f"{at}.norm", width, _EPS))
        self.width = width

    def __call__(self, views: Tensor) -> Tensor:
        """Turn [clips, views, frames, bands] into [clips, width]. The views are the whole, and any crops."""
        x = torch.addcmul(self._shift, views, self._scale)
        x = functional.interpolate(x, (_STRIPS * _SIDE, BANDS), mode="bicubic", align_corners=True)
        images = x.reshape(*x.shape[:2], _STRIPS, _SIDE, BANDS).mT.flatten(2, 3)
        x = self._embed(_patches(images[:, 0], _PATCH))
        x = (self._fusion(x, images[:, 1:]) if images.shape[1] > 1 else x).flatten(1, 2)
        for layer in self._layers:
            x = layer(x)
        return x.mean(1)

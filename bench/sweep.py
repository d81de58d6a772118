#!/usr/bin/env python3
"""A sweep of every kind of kernel over awkward shapes, exported as workloads.py exports its models.

It has odd sizes, single rows, tall and thin matrices, inner axes, sizes past L3 and dynamic extents.
"""

# PyTorch is too large to install for a type check, so its types are Any.
# mypy: allow-subclassing-any

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from workloads import (
    Formula,
    Residual,
    Workload,
    causal_mask,
    chosen,
    conv_bn,
    encoder,
    export,
    inputs,
    mlp,
)


class Outputs(nn.Module):
    """A recurrent layer without its final states."""

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: Tensor) -> Tensor:
        return self.layer(x)[0]


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down = nn.Sequential(*conv_bn(5, 20, 3), nn.LeakyReLU(0.1))
        self.middle = nn.Sequential(
            nn.MaxPool2d(2), *conv_bn(20, 44, 3), nn.LeakyReLU(0.1), nn.Upsample(scale_factor=2)
        )
        self.up = nn.Sequential(*conv_bn(64, 20, 3), nn.LeakyReLU(0.1), nn.Conv2d(20, 3, 1))

    def forward(self, x: Tensor) -> Tensor:
        skip = self.down(x)
        return self.up(torch.cat([skip, self.middle(skip)], 1))


class ConvNextBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.depthwise = nn.Conv2d(width, width, 7, padding=3, groups=width)
        self.mix = nn.Sequential(nn.LayerNorm(width), mlp([width, 4 * width, width], nn.GELU))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.mix(self.depthwise(x).permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class SqueezeExcite(nn.Module):
    def __init__(self, width: int, narrow: int) -> None:
        super().__init__()
        self.gate = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            nn.Conv2d(width, narrow, 1),
            nn.ReLU(),
            nn.Conv2d(narrow, width, 1),
            nn.Hardsigmoid(),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(x)


def mobile_block() -> nn.Module:
    expand = [*conv_bn(24, 88, 1), nn.Hardswish(), *conv_bn(88, 88, 5, groups=88), nn.Hardswish()]
    body = nn.Sequential(*expand, SqueezeExcite(88, 24), *conv_bn(88, 24, 1))
    return nn.Sequential(*conv_bn(3, 24, 3), nn.Hardswish(), Residual(body))


def audio_codec() -> nn.Module:
    down = [nn.Conv1d(1, 24, 7, padding=3), nn.ELU(), nn.Conv1d(24, 48, 10, 5, 3), nn.ELU()]
    middle = [nn.Conv1d(48, 48, 5, padding=6, dilation=3, groups=4), nn.ELU()]
    return nn.Sequential(*down, *middle, nn.ConvTranspose1d(48, 6, 10, 5, 3))


def standardise(x: Tensor) -> Tensor:
    centred = x - x.mean(0)
    return centred / ((centred * centred).mean(0) + 1e-5).sqrt()


SWEEP: dict[str, Callable[[], Workload]] = {
    # Maps, rows and copies.
    "softmax_inner_axis": lambda: (nn.Softmax(1), inputs((2, 21, 65, 65))),
    "log_softmax_one_row": lambda: (nn.LogSoftmax(-1), inputs((1, 50257))),
    "layer_norm_narrow": lambda: (nn.LayerNorm(24), inputs((4099, 24))),
    "group_norm_silu": lambda: (nn.Sequential(nn.GroupNorm(8, 96), nn.SiLU()), inputs((2, 96, 37, 37))),
    "standardise_columns": lambda: (Formula(standardise), inputs((3001, 77))),
    "map_past_l3": lambda: (Formula(lambda a, b: a * b.tanh() + b), inputs((2503, 2101), (2503, 2101))),
    "permute_add": lambda: (
        Formula(lambda a, b: a.permute(0, 3, 1, 2) + b),
        inputs((3, 45, 31, 67), (3, 67, 45, 31)),
    ),
    # Products and attention.
    "one_row_past_l3": lambda: (mlp([2311, 4099, 10], nn.ReLU), inputs((1, 2311))),
    "mlp_tall_thin": lambda: (mlp([7, 19, 19, 3], nn.SiLU), inputs((5003, 7))),
    "batched_products": lambda: (
        Formula(lambda a, b: (a @ b.transpose(1, 2)).relu() @ b),
        inputs((5, 97, 131), (5, 83, 131)),
    ),
    "attention_causal": lambda: (
        Formula(F.scaled_dot_product_attention),
        (*inputs(*[(2, 5, 197, 40)] * 3), causal_mask(197)),
    ),
    "attention_one_query": lambda: (
        Formula(F.scaled_dot_product_attention),
        inputs((1, 6, 1, 64), (1, 6, 1500, 64), (1, 6, 1500, 64)),
    ),
    "encoder_dynamic": lambda: (encoder(2, 120, 5, 312), inputs((3, 45, 120))),
    # Scans.
    "lstm_two_ways": lambda: (Outputs(nn.LSTM(29, 72, bidirectional=True)), inputs((47, 3, 29))),
    "gru_batch": lambda: (Outputs(nn.GRU(40, 200)), inputs((20, 17, 40))),
    # Convolutions.
    "unet": lambda: (UNet(), inputs((1, 5, 74, 54))),
    "convnext_block": lambda: (ConvNextBlock(80), inputs((1, 80, 27, 27))),
    "audio_codec": lambda: (audio_codec(), inputs((1, 1, 4410))),
    "mobile_block_dynamic": lambda: (mobile_block(), inputs((1, 3, 57, 43))),
}

DYNAMIC = {"encoder_dynamic": {0: "batch", 1: "length"}, "mobile_block_dynamic": {2: "height", 3: "width"}}


def main() -> None:
    for workload, directory in chosen(SWEEP, __doc__):
        export(workload, directory, True, DYNAMIC.get(directory.name, {}))


if __name__ == "__main__":
    main()

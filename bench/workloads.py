#!/usr/bin/env python3
"""Reference workloads, exported in the ONNX backend-test layout.

Each workload becomes OUT_DIR/NAME/model.onnx (one file, static shapes, fp32) and
OUT_DIR/NAME/test_data_set_0/{input_N.pb,output_N.pb}. Weights and inputs are seeded
by the workload's name; expected outputs are computed in float64, then cast.
"""

# PyTorch is too large to install for a type check, so its types are Any.
# mypy: allow-subclassing-any, allow-untyped-decorators

import argparse
import copy
import zlib
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

import onnx
import torch
import torch.nn.functional as F
from torch import Tensor, nn, randn

OPSET = 20  # The first with Gelu.

# The dynamo exporter (torch 2.10, onnxscript 0.5.6) fails on LSTM, and when it folds BatchNorm
# it gives two convolutions of one input the same bias, which silently corrupts resnet18.
NEEDS_TORCHSCRIPT = (nn.RNNBase, nn.BatchNorm2d)

Workload = tuple[nn.Module, tuple[Tensor, ...]]


class Formula(nn.Module):
    """Calls a function on the inputs followed by random weights of the given shapes."""

    def __init__(self, function: Callable[..., Tensor], *shapes: tuple[int, ...]) -> None:
        super().__init__()
        self.function = function
        self.weights = nn.ParameterList(randn(shape) for shape in shapes)

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.function(*inputs, *self.parameters())


class Residual(nn.Module):
    def __init__(self, body: nn.Module, shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.body = body
        self.shortcut = nn.Identity() if shortcut is None else shortcut

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + self.shortcut(x)


def mlp(widths: list[int], activation: type[nn.Module]) -> nn.Sequential:
    layers = [m for a, b in pairwise(widths) for m in (nn.Linear(a, b), activation())]
    return nn.Sequential(*layers[:-1])


def conv_bn(cin: int, cout: int, kernel: int, stride: int = 1, groups: int = 1) -> list[nn.Module]:
    conv = nn.Conv2d(cin, cout, kernel, stride, kernel // 2, groups=groups, bias=False)
    return [conv, nn.BatchNorm2d(cout)]


def classifier(channels: int, classes: int) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes)]


class LstmAmp(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(1, 32)
        self.head = nn.Linear(32, 1)

    def forward(self, x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        y, (h, c) = self.lstm(x, (h, c))
        return self.head(y), h, c


class GruDenoise(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Linear(42, 64)
        self.gru = nn.GRU(64, 96)
        self.head = nn.Linear(96, 22)

    def forward(self, x: Tensor, h: Tensor) -> tuple[Tensor, Tensor]:
        y, h = self.gru(self.stem(x).tanh(), h)
        return self.head(y).sigmoid(), h


class TcnAmp(nn.Module):
    """WaveNet-like stack. The last layer feeds only the skip sum, so it has no 1x1 mix."""

    BLOCK = 256
    HISTORY = 2 * (2**10 - 1)

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv1d(1, 16, 1)
        self.convs = nn.ModuleList(nn.Conv1d(16, 16, 3, dilation=2**i) for i in range(10))
        self.mixes = nn.ModuleList(nn.Conv1d(16, 16, 1) for _ in range(9))
        self.head = nn.Conv1d(16, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        skips = []
        for conv, mix in zip(self.convs[:-1], self.mixes, strict=True):
            z = conv(x).tanh()
            skips.append(z[..., -self.BLOCK :])
            x = x[..., 2 * conv.dilation[0] :] + mix(z)
        return self.head(sum(skips, self.convs[-1](x).tanh()))


def kws_dscnn() -> nn.Module:
    layers = [nn.Conv2d(1, 64, (10, 4), 2, (5, 1), bias=False), nn.BatchNorm2d(64), nn.ReLU()]
    for _ in range(4):
        layers += [*conv_bn(64, 64, 3, groups=64), nn.ReLU(), *conv_bn(64, 64, 1), nn.ReLU()]
    return nn.Sequential(*layers, *classifier(64, 12))


class EncoderLayer(nn.Module):
    """Post-norm transformer layer, as in BERT."""

    def __init__(self, width: int, heads: int, hidden: int) -> None:
        super().__init__()
        self.heads = heads
        self.q, self.k, self.v, self.out = (nn.Linear(width, width) for _ in range(4))
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.feed_forward = mlp([width, hidden, width], nn.GELU)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = (split_heads(f(x), self.heads) for f in (self.q, self.k, self.v))
        mixed = F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        x = self.norm1(x + self.out(mixed))
        return self.norm2(x + self.feed_forward(x))


def split_heads(x: Tensor, heads: int) -> Tensor:
    return x.unflatten(-1, (heads, -1)).transpose(1, 2)


def encoder(layers: int, width: int, heads: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(*(EncoderLayer(width, heads, hidden) for _ in range(layers)))


def resnet18() -> nn.Module:
    layers = [*conv_bn(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    for a, b in pairwise(widths):
        body = nn.Sequential(*conv_bn(a, b, 3, b // a), nn.ReLU(), *conv_bn(b, b, 3))
        shortcut = None if a == b else nn.Sequential(*conv_bn(a, b, 1, 2))
        layers += [Residual(body, shortcut), nn.ReLU()]
    return nn.Sequential(*layers, *classifier(512, 1000))


def mobilenet_v2() -> nn.Module:
    stages = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2)]
    stages += [(6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]
    layers, cin = [*conv_bn(3, 32, 3, 2), nn.ReLU6()], 32
    for expansion, cout, repeats, first_stride in stages:
        for stride in [first_stride] + [1] * (repeats - 1):
            wide = cin * expansion
            expand = [*conv_bn(cin, wide, 1), nn.ReLU6()] if expansion > 1 else []
            depthwise = [*conv_bn(wide, wide, 3, stride, groups=wide), nn.ReLU6()]
            body = nn.Sequential(*expand, *depthwise, *conv_bn(wide, cout, 1))
            layers.append(Residual(body) if stride == 1 and cin == cout else body)
            cin = cout
    return nn.Sequential(*layers, *conv_bn(cin, 1280, 1), nn.ReLU6(), *classifier(1280, 1000))


class LlamaDecode(nn.Module):
    """One token through one block. Returns the token's key and value, not the grown cache."""

    def __init__(self) -> None:
        super().__init__()
        self.q, self.k, self.v, self.out, self.gate, self.up = (
            nn.Linear(576, n, bias=False) for n in (576, 192, 192, 576, 1536, 1536)
        )
        self.down = nn.Linear(1536, 576, bias=False)
        self.norm1, self.norm2 = nn.RMSNorm(576, 1e-5), nn.RMSNorm(576, 1e-5)
        angles = (256 * 10000 ** -(torch.arange(32) / 32)).repeat(2)
        self.cos, self.sin = nn.Buffer(angles.cos()), nn.Buffer(angles.sin())

    def rope(self, x: Tensor) -> Tensor:
        return x * self.cos + torch.cat([-x[..., 32:], x[..., :32]], -1) * self.sin

    def forward(self, x: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        h = self.norm1(x)
        q = self.rope(self.q(h).view(1, 3, 3, 64))  # Three query heads to each key head.
        k = self.rope(self.k(h).view(1, 3, 1, 64))
        v = self.v(h).view(1, 3, 1, 64)
        keys, values = torch.cat([keys, k], 2), torch.cat([values, v], 2)
        x = x + self.out(F.scaled_dot_product_attention(q, keys, values).reshape(1, 576))
        h = self.norm2(x)
        return x + self.down(F.silu(self.gate(h)) * self.up(h)), k, v


def add_layernorm(a: Tensor, b: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    return F.layer_norm(a + b, scale.shape, scale, shift)


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    return (scores * 0.125 + mask).softmax(-1)


def rms_swiglu(a: Tensor, b: Tensor, scale: Tensor) -> Tensor:
    return F.rms_norm(a, scale.shape, scale, 1e-5) * F.silu(b)


def chain(a: Tensor, b: Tensor, row: Tensor, column: Tensor) -> Tensor:
    t = (a * row + column).relu() - b
    return (t * t.sigmoid() + a.abs().sqrt()) * column


def causal_mask(size: int) -> Tensor:
    return torch.full((size, size), -1e4).triu(1)


def inputs(*shapes: tuple[int, ...]) -> tuple[Tensor, ...]:
    return tuple(randn(shape) for shape in shapes)


WORKLOADS: dict[str, Callable[[], Workload]] = {
    # Small: per-call and per-operator overhead matter.
    "mlp_policy": lambda: (mlp([48, 128, 128, 12], nn.Tanh), inputs((1, 48))),
    "mlp_batch": lambda: (
        mlp([16, 64, 32, 32, 5], nn.ReLU).append(nn.Softmax(-1)),
        inputs((256, 16)),
    ),
    "lstm_amp": lambda: (LstmAmp(), inputs((128, 1, 1), (1, 1, 32), (1, 1, 32))),
    "gru_denoise": lambda: (GruDenoise(), inputs((1, 1, 42), (1, 1, 96))),
    "tcn_amp": lambda: (TcnAmp(), inputs((1, 1, TcnAmp.HISTORY + TcnAmp.BLOCK))),
    "kws_dscnn": lambda: (kws_dscnn(), inputs((1, 1, 49, 10))),
    "tiny_transformer": lambda: (encoder(2, 64, 4, 256), inputs((1, 32, 64))),
    # Fused: intermediate tensors need never reach memory.
    "bias_gelu": lambda: (Formula(lambda x, b: F.gelu(x + b), (1536,)), inputs((512, 1536))),
    "add_layernorm": lambda: (
        Formula(add_layernorm, (384,), (384,)),
        inputs((1, 512, 384), (1, 512, 384)),
    ),
    "masked_softmax": lambda: (
        Formula(masked_softmax),
        (8 * randn(12, 128, 128), causal_mask(128)),
    ),
    "rms_swiglu": lambda: (Formula(rms_swiglu, (1024,)), inputs((256, 1024), (256, 1024))),
    "chain": lambda: (Formula(chain, (1024,), (1024, 1)), inputs((1024, 1024), (1024, 1024))),
    "attention": lambda: (Formula(F.scaled_dot_product_attention), inputs(*[(1, 12, 512, 32)] * 3)),
    # Large: matrix products and convolutions dominate.
    "bert_minilm": lambda: (
        encoder(6, 384, 12, 1536).insert(0, nn.LayerNorm(384)),
        inputs((1, 128, 384)),
    ),
    "resnet18": lambda: (resnet18(), inputs((1, 3, 224, 224))),
    "mobilenet_v2": lambda: (mobilenet_v2(), inputs((1, 3, 224, 224))),
    "llama_decode": lambda: (LlamaDecode(), inputs((1, 576), (1, 3, 256, 64), (1, 3, 256, 64))),
}


@torch.no_grad()
def build(name: str, make: Callable[[], Workload]) -> Workload:
    """Returns a workload's module, ready for inference, and its inputs."""
    torch.manual_seed(zlib.crc32(name.encode()))
    model, args = make()
    for module in model.modules():
        if isinstance(module, nn.Conv2d):
            # Preserves variance, so that a deep network's output still depends on its input.
            nn.init.kaiming_normal_(module.weight, nonlinearity="linear")
        if isinstance(module, nn.BatchNorm2d | nn.LayerNorm | nn.RMSNorm):
            module.weight.uniform_(0.5, 1.5)
        if isinstance(module, nn.BatchNorm2d | nn.LayerNorm):
            module.bias.normal_(0, 0.1)
        if isinstance(module, nn.BatchNorm2d):
            module.running_mean.normal_(0, 0.1)
            module.running_var.uniform_(0.5, 1.5)
    return model.eval().requires_grad_(False), args


def export(workload: Workload, directory: Path, torchscript: bool, dynamic: dict[int, str]) -> None:
    """`dynamic` names the axes of the first input and output that the file leaves open."""
    model, args = workload
    result = copy.deepcopy(model).double()(*(x.double() for x in args))
    outputs = result if isinstance(result, tuple) else (result,)
    tensors = {f"input_{i}": x for i, x in enumerate(args)}
    tensors |= {f"output_{i}": y.float() for i, y in enumerate(outputs)}

    data = directory / "test_data_set_0"
    data.mkdir(parents=True, exist_ok=True)
    for key, tensor in tensors.items():
        onnx.save_tensor(onnx.numpy_helper.from_array(tensor.numpy(), key), data / f"{key}.pb")

    names = list(tensors)
    path = directory / "model.onnx"
    torch.onnx.export(
        model,
        args,
        path,
        input_names=names[: len(args)],
        output_names=names[len(args) :],
        opset_version=OPSET,
        external_data=False,
        verbose=False,
        dynamo=not torchscript,
        dynamic_axes={"input_0": dynamic, "output_0": dynamic} if dynamic else None,
    )
    exported = onnx.load(path)
    for node in exported.graph.node:
        node.ClearField("metadata_props")  # Stack traces, which hold absolute paths.
    onnx.checker.check_model(exported, full_check=True)
    onnx.save(exported, path)


def chosen(workloads: dict[str, Callable[[], Workload]], description: str) -> Iterator[tuple[Workload, Path]]:
    """Builds each workload that the command line asks for, and gives it with its folder."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("out_dir", metavar="OUT_DIR", type=Path)
    parser.add_argument("names", metavar="NAME", nargs="*", help=", ".join(workloads))
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in workloads]:
        parser.error(f"unknown workload: {', '.join(unknown)}")
    for name in options.names or workloads:
        yield build(name, workloads[name]), options.out_dir / name
        print(options.out_dir / name)


def main() -> None:
    for workload, directory in chosen(WORKLOADS, __doc__):
        torchscript = any(isinstance(module, NEEDS_TORCHSCRIPT) for module in workload[0].modules())
        export(workload, directory, torchscript, {})


if __name__ == "__main__":
    main()

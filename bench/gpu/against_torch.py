"""Checks workloads on a device, times them beside torch.compile, and prints a Markdown table.

Both sides compute in fp32 without TF32, and each run goes from host memory to host memory. On CUDA,
torch.compile replays CUDA graphs. Run it as `PYTHONPATH=bench python -m gpu.against_torch`.
"""

# mypy: allow-untyped-decorators

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch

from workloads import NEEDS_TORCHSCRIPT, WORKLOADS, Workload, build, export, inputs

SMALL = ["mlp_policy", "mlp_batch", "lstm_amp", "gru_denoise", "tcn_amp", "kws_dscnn", "tiny_transformer"]
LARGE = ["llama_decode", "mobilenet_v2", "resnet18", "bert_minilm"]
CASES: dict[str, Callable[[], Workload]] = {name: WORKLOADS[name] for name in SMALL + LARGE} | {
    "bert_minilm_32": lambda: (WORKLOADS["bert_minilm"]()[0], inputs((32, 128, 384)))
}
SECONDS = 1.0


@torch.inference_mode()
def time_torch(workload: Workload, device: str) -> float:
    """The median run, in microseconds."""
    module, arguments = workload
    torch.compiler.reset()
    compiled = torch.compile(module.to(device), mode="reduce-overhead")

    def run() -> float:
        start = time.perf_counter()
        torch.compiler.cudagraph_mark_step_begin()
        result = compiled(*(argument.to(device, non_blocking=True) for argument in arguments))
        for output in result if isinstance(result, tuple) else (result,):
            output.cpu()
        return time.perf_counter() - start

    for _ in range(10):  # Compiles, and records the graph.
        run()
    samples = [run()]
    deadline = time.perf_counter() + SECONDS
    while time.perf_counter() < deadline:
        samples.append(run())
    return statistics.median(samples) * 1e6


def time_sinter(tool: Path, model: Path, device: str) -> float:
    """Stops if the outputs are not PyTorch's."""
    subprocess.run([tool, "check", model, "--device", device], check=True, stdout=sys.stderr)
    report = subprocess.check_output([tool, "bench", model, "--device", device, f"--seconds={SECONDS}"])
    return float(report.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", type=Path, help="the sinter executable")
    parser.add_argument("folder", type=Path, help="where to export the workloads")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(CASES))
    parser.add_argument("--device", choices=["cuda", "opencl"], default="cuda")
    parser.add_argument("--torch-device", default="cuda")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in CASES]:
        parser.error(f"unknown workload: {', '.join(unknown)}")
    if options.torch_device == "cuda" and not torch.cuda.is_available():
        parser.error(f"PyTorch {torch.__version__} finds no CUDA device")
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False

    rows = []
    for name in options.names or CASES:
        workload = build(name, CASES[name])
        torchscript = any(isinstance(module, NEEDS_TORCHSCRIPT) for module in workload[0].modules())
        export(workload, options.folder / name, torchscript, {})
        ours = time_sinter(options.tool, options.folder / name, options.device)
        theirs = time_torch(workload, options.torch_device)
        rows.append(f"| {name} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.2f} |")
    print(
        f"\n| Workload | Sinter, us | torch.compile {torch.__version__}, us | Speed-up |\n|---|--:|--:|--:|"
    )
    print("\n".join(rows))


if __name__ == "__main__":
    main()

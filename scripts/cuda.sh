#!/usr/bin/env bash
# Checks and benchmarks the CUDA policy. It needs an NVIDIA GPU, its driver, and NVRTC and cuBLASLt from CUDA 12 or
# later. Each argument is a further model for `sinter check`. PYTHON may name an interpreter that has PyTorch for CUDA,
# onnx and onnxscript; without it, those are installed in build/torch.

models=()
for model in "$@"; do models+=("$(realpath -e "$model")") || exit; done
source "$(dirname "$0")/common.sh"

if ! nvidia-smi --query-gpu=name,driver_version --format=csv,noheader; then
  echo "This needs an NVIDIA GPU and its driver, and nvidia-smi finds none." >&2
  exit 1
fi

install_packages "${library_packages[@]}" doctest-dev libbenchmark-dev libprotozero-dev libcli11-dev libonnx-testdata qemu-user
build=$PWD/build/cuda
cmake --preset default -B "$build" --log-level=WARNING >/dev/null
cmake --build "$build" --target sinter-cli nvidia_test sinter-bench-cuda >&2

"$build/bin/nvidia_test"
"$build/bin/sinter-bench-cuda"
for model in "${models[@]}"; do "$build/bin/sinter" check "$model" --device cuda; done

if [[ -z ${PYTHON:-} ]]; then
  install_packages python3 python3-venv python3-dev
  PYTHON=build/torch/bin/python
  [[ -x $PYTHON ]] || python3 -m venv build/torch
  "$PYTHON" -m pip install --quiet --disable-pip-version-check torch onnx onnxscript
fi
PYTHONPATH=bench "$PYTHON" -m gpu.against_torch "$build/bin/sinter" "$build/workloads"

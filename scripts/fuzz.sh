#!/usr/bin/env bash
# Fuzzes the readers with libFuzzer, under the address and undefined-behaviour sanitizers.
#
#   scripts/fuzz.sh [SECONDS [onnx|safetensors|config]...]
#
# Each reader gets SECONDS (180). The corpus grows in build/fuzz/corpus, and an input that fails is left in build/fuzz.

source "$(dirname "$0")/common.sh"
seconds=${1:-180}
readers=("${@:2}")
((${#readers[@]} > 0)) || readers=(safetensors config onnx)

install_packages "${test_packages[@]}" clang-19 libclang-rt-19-dev libomp-19-dev
cmake --preset fuzz
cmake --build build/fuzz --target write_seeds "${readers[@]/%/_fuzzer}"
build/fuzz/bin/write_seeds build/fuzz/corpus
for reader in "${readers[@]}"; do
  ASAN_OPTIONS=malloc_context_size=0:quarantine_size_mb=16 "build/fuzz/bin/${reader}_fuzzer" "build/fuzz/corpus/$reader" \
    "-max_total_time=$seconds" -max_len=4096 -len_control=0 -timeout=10 -rss_limit_mb=2048 -malloc_limit_mb=256 \
    -verbosity=0 -print_final_stats=1 "-artifact_prefix=build/fuzz/$reader-"
done

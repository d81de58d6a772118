#!/usr/bin/env bash
# Installs what is missing, builds the tool, the examples and the tests, and runs the tests.
#
#   [PRESET=default|gcc|clang] [SKIP=regex] scripts/test.sh [SHARED_DIR]
#
# SHARED_DIR is a folder of public models (models/, cases/) that adds tests. SKIP names tests to leave out.
# PRESET=gcc adds ONNX's node tests, a calibration, and the kernels' tests on AVX2 and SSE2.

shared=${1:+$(realpath -m -- "$1")}
source "$(dirname "$0")/common.sh"
preset=${PRESET:-default}

install_packages "${test_packages[@]}"
install_python

cmake --preset "$preset" -DSINTER_BUILD_BENCHMARKS=OFF "-DSINTER_SHARED_DIR=$shared" \
  "-DPython3_EXECUTABLE=$PWD/build/venv/bin/python"
cmake --build "build/$preset"
ctest --test-dir "build/$preset" --output-on-failure --no-tests=error --exclude-regex "${SKIP:-^$}"

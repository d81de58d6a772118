#!/usr/bin/env bash
# Installs what is missing, builds everything and runs the tests.
#
#   [PRESET=default|gcc|clang] [SKIP=regex] scripts/test.sh [SHARED_DIR]
#
# SHARED_DIR is a folder of public models (models/, cases/) that adds tests. SKIP names tests to leave out.

shared=${1:+$(realpath -m -- "$1")}
source "$(dirname "$0")/common.sh"
preset=${PRESET:-default}

install_packages "${library_packages[@]}" doctest-dev libbenchmark-dev libcli11-dev libprotozero-dev libonnx-testdata \
  ocl-icd-opencl-dev opencl-clhpp-headers pocl-opencl-icd
options=("-DSINTER_SHARED_DIR=$shared")
if [[ -n $shared ]]; then
  install_python
  options+=("-DPython3_EXECUTABLE=$PWD/build/venv/bin/python")
fi

cmake --preset "$preset" "${options[@]}"
cmake --build "build/$preset"
ctest --test-dir "build/$preset" --output-on-failure --no-tests=error --exclude-regex "${SKIP:-^$}"

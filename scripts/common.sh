# shellcheck shell=bash
# Sourced by the other scripts. Moves to the top of the checkout, and knows how to install what is missing.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# shellcheck disable=SC2034 # The other scripts use it.
library_packages=(g++ cmake ninja-build libxsimd-dev libeigen3-dev nlohmann-json3-dev)
# shellcheck disable=SC2034
test_packages=("${library_packages[@]}" doctest-dev libbenchmark-dev libcli11-dev libprotozero-dev libonnx-testdata
  ocl-icd-opencl-dev opencl-clhpp-headers pocl-opencl-icd git qemu-user binutils)

# One job a core, but no more than leaves each compiler 2 GB.
memory_jobs=$(awk '/^MemAvailable:/ {print int($2 / 2000000)}' /proc/meminfo)
jobs=$(nproc)
((memory_jobs >= jobs)) || jobs=$((memory_jobs > 0 ? memory_jobs : 1))
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$jobs}
export CTEST_PARALLEL_LEVEL=${CTEST_PARALLEL_LEVEL:-$CMAKE_BUILD_PARALLEL_LEVEL}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. The build needs the equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
}

# Makes build/venv, with the packages of scripts/requirements.txt.
install_python() {
  install_packages python3 python3-venv
  [[ -x build/venv/bin/pip ]] || python3 -m venv build/venv
  build/venv/bin/pip install --quiet --disable-pip-version-check -r scripts/requirements.txt
}

# build_and_test BUILD_DIR [FOLDER...] builds and runs the tests of these folders of tests/, or else all.
build_and_test() {
  local build=$1 targets=(all) names=.
  shift
  if (($# > 0)); then
    targets=("${@/%/_test}")
    names="^($(IFS='|' && echo "$*"))\$"
  fi
  cmake --build "$build" --target "${targets[@]}"
  ctest --test-dir "$build" --output-on-failure --no-tests=error --tests-regex "$names"
}

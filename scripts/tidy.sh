#!/usr/bin/env bash
# Runs clang-tidy on all C++ code. It needs the generated headers of a finished `PRESET=clang scripts/test.sh`.
#
#   scripts/tidy.sh [FILE.cpp...]
#
# Checking the library's headers takes most of a file's time. So they are checked in one file that includes them all, and
# in tests that between them instantiate each kind of kernel and session. For the other files they are system headers.

source "$(dirname "$0")/common.sh"
install_packages clang-tidy-22 libomp-19-dev

cmake --preset clang -DSINTER_BUILD_BENCHMARKS=ON -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON --log-level=WARNING >/dev/null
trap 'cmake --preset clang -UCMAKE_DISABLE_PRECOMPILE_HEADERS --log-level=WARNING >/dev/null' EXIT

all_headers=build/clang/tests/all_headers.cpp
with_library=("$all_headers" tests/kernels/{attention,chain,contract,map_and_row,winograd}_test.cpp
  tests/runtime/{dynamic,state}_test.cpp tests/gpu/models_test.cpp)

files=("$@")
((${#files[@]} > 0)) || mapfile -t files < <(echo "$all_headers" && git ls-files '*.cpp' ':!tests/compile_errors' ':!bench/peers')
# Two flags are for doctest's use of __COUNTER__, and for omp.h, which only Clang 19 has here.
for file in "${files[@]}"; do
  [[ " ${with_library[*]} " == *" $file "* ]] && echo "$file" || echo "$file --extra-arg=--system-header-prefix=sinter/"
done | xargs -L 1 -P "$CMAKE_BUILD_PARALLEL_LEVEL" clang-tidy-22 -p build/clang --quiet \
  --extra-arg=-Wno-c2y-extensions "--extra-arg=-idirafter$(clang++-19 -print-resource-dir)/include"

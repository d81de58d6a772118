#!/usr/bin/env bash
# Runs tests under the address and undefined-behaviour sanitizers, and under the thread sanitizer.
#
#   [CLANG=clang++-19] [BUILD=build/sanitize] scripts/sanitize.sh [address|thread [tests/FOLDER/NAME_test.cpp...]]
#
# With no files it takes a few that between them reach the runtime, executors, devices, io and each kind of kernel.

source "$(dirname "$0")/common.sh"
compiler=${CLANG:-clang++-19}
install_packages clang-19 libclang-rt-19-dev doctest-dev "${library_packages[@]}"

address_tests=(tests/kernels/{contract,map_and_row,chain,winograd,planar,attention}_test.cpp
  tests/runtime/{session,state,dynamic,executor}_test.cpp tests/offload/waits_test.cpp
  tests/io/{safetensors,weights}_test.cpp)
thread_tests=(tests/safety/threads_test.cpp tests/runtime/executor_test.cpp tests/offload/conformance_test.cpp)

sanitize() {
  local folder=${BUILD:-build/sanitize}/$1 flags=(-std=c++20 -march=native -gline-tables-only)
  case $1 in
    address) flags+=("-fsanitize=address,undefined" -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS) ;;
    thread) flags+=(-fsanitize=thread) ;;
    *) echo "The sanitizers are address and thread, not $1." >&2 && exit 2 ;;
  esac
  echo "== $1"
  shift
  local sources=(tests/main.cpp tests/safety/sanitizer_allocations.cpp "$@") objects=() source
  for source in "${sources[@]}"; do
    mkdir -p "$(dirname "$folder/$source")"
    objects+=("$folder/$source.o")
  done
  printf '%s\0' "${sources[@]}" |
    xargs -0 -P "$CMAKE_BUILD_PARALLEL_LEVEL" -I{} "$compiler" "${flags[@]}" -DDOCTEST_CONFIG_SUPER_FAST_ASSERTS \
      -Iinclude -Itests -I/usr/include/eigen3 -c {} -o "$folder/{}.o"
  "$compiler" "${flags[@]}" "${objects[@]}" -o "$folder/run"
  "$folder/run"
}

if (($# > 1)); then
  sanitize "$@"
else
  [[ ${1:-} == thread ]] || sanitize "${1:-address}" "${address_tests[@]}"
  [[ ${1:-} == address ]] || sanitize thread "${thread_tests[@]}"
fi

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

in_parallel() { xargs -0 -P "$CMAKE_BUILD_PARALLEL_LEVEL" -I{} "$@"; }

sanitize() {
  local folder=${BUILD:-build/sanitize}/$1
  local compile=("$compiler" -std=c++20 -march=native -gline-tables-only)
  case $1 in
    address) compile+=("-fsanitize=address,undefined" -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS) ;;
    thread) compile+=(-fsanitize=thread) ;;
    *) echo "The sanitizers are address and thread, not $1." >&2 && exit 2 ;;
  esac
  local link=("${compile[@]}")
  compile+=(-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS -Iinclude -Itests -I/usr/include/eigen3)
  echo "== $1"
  shift
  local sources=(tests/main.cpp tests/safety/sanitizer_allocations.cpp "$@") objects=() source
  for source in "${sources[@]}"; do
    mkdir -p "$(dirname "$folder/$source")"
    objects+=("$folder/$source.o")
  done

  # The library's inline functions are over half of a file's time, so they get one object for all.
  printf '#include <sinter/%s.hpp>\n' sinter runtime/check >"$folder/library.hpp"
  "${compile[@]}" -fpch-instantiate-templates -fpch-codegen -x c++-header "$folder/library.hpp" -o "$folder/library.pch"
  "${link[@]}" -Wno-unused-command-line-argument -c "$folder/library.pch" -o "$folder/library.o" &
  printf '%s\0' "${sources[@]}" | in_parallel "${compile[@]}" -include-pch "$folder/library.pch" -c {} -o "$folder/{}.o"
  wait $!
  "${link[@]}" "$folder/library.o" "${objects[@]}" -o "$folder/run"
  printf '%s\0' "$@" | in_parallel "$folder/run" --no-intro --source-file={}
}

if (($# > 1)); then
  sanitize "$@"
else
  [[ ${1:-} == thread ]] || sanitize "${1:-address}" "${address_tests[@]}"
  [[ ${1:-} == address ]] || sanitize thread "${thread_tests[@]}"
fi

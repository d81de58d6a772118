#!/usr/bin/env bash
# route.sh ROUTE SOURCE_DIR BUILD_DIR
#
# Uses Sinter as another project would, in a temporary folder. CXX, CMAKE_GENERATOR and xsimd_DIR are the build's.

set -euo pipefail
route=$1 source=$2 build=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$source/tests/package/consumer" "$build/tests/tool/layer.onnx" "$work"
cd "$work"
mv layer.onnx consumer
prefix="$work/moved prefix"

fail() { echo "$*" >&2; exit 1; }
configure() { cmake -S consumer -B out "-Dxsimd_DIR=${xsimd_DIR:?}" "$@"; }
run_consumer() { configure "$@"; cmake --build out --parallel 1; out/imported; }
install_and_move() { cmake --install "$build" --prefix first >/dev/null; mv first "$prefix"; }

# The working tree as a repository, so that what is not yet committed is tested too.
make_repository() {
  mkdir repository
  cp -r "$source"/{CMakeLists.txt,bench,cmake,examples,include,tests,tools} repository
  git -C repository init --quiet --initial-branch=main
  git -C repository add .
  git -C repository -c user.name=test -c user.email=test -c commit.gpgsign=false commit --quiet --message=test
}

expect_refusal() {
  local package=$1
  shift
  rm -rf out
  ! "$@" >log 2>&1 || fail "this should fail without $package: $*"
  tr -d '\n' <log | tr -s ' ' | grep -q "apt-get install $package" || fail "$package is not named in: $(cat log)"
}

# The argument is CMake code that gives the dispatched model -march=native.
expect_native_refused() {
  rm -rf out
  { cat "$source/tests/package/consumer/CMakeLists.txt" && echo "$1"; } >consumer/CMakeLists.txt
  configure "-DCMAKE_PREFIX_PATH=$prefix" -DMODEL_OPTIONS=DISPATCH >log
  ! cmake --build out --parallel 1 >log 2>&1 || fail "DISPATCH should refuse: $1"
  grep -q "layer picks its instruction set" log || fail "the cause is not named in: $(cat log)"
}

case $route in
  installed)
    install_and_move
    run_consumer "-DCMAKE_PREFIX_PATH=$prefix" -DMODEL_OPTIONS=DISPATCH
    if [[ $(uname -m) == x86_64 ]]; then
      [[ $(qemu-x86_64 -cpu qemu64 out/imported) == sse2 ]] || fail "it should run with SSE2"
      [[ $(qemu-x86_64 -cpu Haswell out/imported 2>/dev/null) == fma3+avx2 ]] || fail "it should run with AVX2"
    fi
    ;;
  archive)
    cpack --config "$build/CPackConfig.cmake" -B packed
    mkdir "$prefix"
    tar -xzf packed/sinter-*.tar.gz -C "$prefix" --strip-components=1
    run_consumer "-DCMAKE_PREFIX_PATH=$prefix"
    ;;
  fetched)
    make_repository
    run_consumer "-DSINTER_URL=file://$work/repository" "-DSINTER_EXECUTABLE=$build/bin/sinter"
    configure "-DSINTER_EXECUTABLE=$build/bin" >log 2>&1
    grep -q "SINTER_EXECUTABLE should be" log || fail "a folder should not pass for the tool"
    configure -DSINTER_EXECUTABLE=
    grep -qF "$work/out/_deps/sinter-src/include" out/_deps/sinter-build/tools/sinter/configuration.hpp ||
      fail "sinter_add_model should add the tool when it has none"
    ;;
  fetched_with_tool)
    make_repository
    run_consumer "-DSINTER_URL=file://$work/repository"
    ;;
  include_path)
    "$CXX" -std=c++20 -I "$source/include" -I "$xsimd_DIR/../../../include" consumer/written.cpp -o written
    ./written
    for header in sinter io/safetensors; do
      ! "$CXX" -std=c++17 -I "$source/include" -fsyntax-only -x c++ - <<<"#include <sinter/$header.hpp>" 2>log ||
        fail "C++17 should be refused"
      { grep -qe -std=c++20 log && (($(wc -l <log) < 20)); } || fail "the error should be short and name the flag: $(cat log)"
    done
    ;;
  moved_tool)
    install_and_move
    CXXFLAGS="-O0 -MD -MF $work/headers.d" SINTER_CACHE_DIR=$work/cache "$prefix/bin/sinter" check consumer/layer.onnx
    grep -qF 'moved\ prefix/include/sinter/sinter.hpp' headers.d || fail "the tool should use the headers beside it"
    ;;
  missing)
    install_and_move
    # With no system headers but an empty <version>, the compiler has no xsimd, unless the build found one elsewhere.
    touch version
    [[ $xsimd_DIR != /usr/lib/* ]] ||
      expect_refusal libxsimd-dev env "CXXFLAGS=-nostdinc -I$work" "$prefix/bin/sinter" check consumer/layer.onnx
    without=-DCMAKE_DISABLE_FIND_PACKAGE_
    expect_refusal libxsimd-dev configure "-DCMAKE_PREFIX_PATH=$prefix" ${without}xsimd=ON
    expect_refusal nlohmann-json3-dev configure "-DCMAKE_PREFIX_PATH=$prefix" ${without}nlohmann_json=ON
    if [[ $(uname -m) == x86_64 ]]; then
      expect_native_refused 'string(APPEND CMAKE_CXX_FLAGS " -march=native")'
      expect_native_refused 'set_target_properties(layer PROPERTIES COMPILE_FLAGS "-O1 -march=native")'
      expect_native_refused 'add_library(options INTERFACE)
        target_compile_options(options INTERFACE -Wall -march=native)
        target_link_libraries(layer PRIVATE options)'
    fi
    expect_refusal libxsimd-dev cmake -S "$source" -B out ${without}xsimd=ON
    expect_refusal libcli11-dev cmake -S "$source" -B out "-Dxsimd_DIR=$xsimd_DIR" ${without}CLI11=ON
    ;;
  *) fail "there is no route named $route" ;;
esac

#!/usr/bin/env bash
# Runs the library's tests with conda-forge's newest GCC and Clang, xsimd and Eigen. It needs micromamba.
#
#   [COMPILERS="gcc clang"] scripts/test_newest.sh [FOLDER...]     Folders of tests/. By default, all.
#
# The packages stay in build/newest/env. Delete that to get newer ones.

source "$(dirname "$0")/common.sh"
command -v micromamba >/dev/null || { echo "This needs micromamba, which is not on the PATH." >&2; exit 1; }
install_packages cmake ninja-build

env=$PWD/build/newest/env
[[ -d $env/conda-meta ]] ||
  micromamba create --yes --quiet --prefix "$env" --override-channels --channel conda-forge \
    gxx clangxx llvm-openmp xsimd eigen doctest nlohmann_json
micromamba list --prefix "$env" '^(gxx|clangxx|xsimd|eigen)$'

for compiler in ${COMPILERS:-gcc clang}; do
  cmake --preset library -B "build/newest/$compiler" "-DCMAKE_CXX_COMPILER=$env/bin/${compiler%cc}++" \
    "-DCMAKE_PREFIX_PATH=$env" "-DCMAKE_BUILD_RPATH=$env/lib" -DCMAKE_DISABLE_FIND_PACKAGE_OpenCL=ON
  build_and_test "build/newest/$compiler" "$@"
done

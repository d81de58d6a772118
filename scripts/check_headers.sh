#!/usr/bin/env bash
# Checks that each header of the library compiles alone. The headers of others are precompiled together, so this
# finds a missing include of Sinter's, though not of the standard library's.
#
#   scripts/check_headers.sh [HEADER...]

source "$(dirname "$0")/common.sh"
install_packages "${test_packages[@]}" clang-19 libomp-19-dev

folder=build/headers
compile=(clang++-19 -std=c++20 -fopenmp -Iinclude -isystem /usr/include/eigen3 -Werror -Wno-pragma-once-outside-header)
mkdir -p $folder

# An include that is conditional, or that macros configure, stays out.
grep -rhoE '^#include <([a-z_]+|xsimd/xsimd.hpp|nlohmann/json.hpp)>' include | sort -u >$folder/others.hpp
"${compile[@]}" -fpch-instantiate-templates -x c++-header $folder/others.hpp -o $folder/others.pch

if (($# > 0)); then printf '%s\n' "$@"; else find include -name '*.hpp'; fi |
  xargs -n 1 -P "$CMAKE_BUILD_PARALLEL_LEVEL" "${compile[@]}" -include-pch $folder/others.pch -fsyntax-only -x c++-header

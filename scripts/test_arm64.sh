#!/usr/bin/env bash
# Cross-compiles the library's tests for 64-bit Arm with NEON, and runs them under QEMU.
#
#   scripts/test_arm64.sh [FOLDER...]     Folders of tests/, such as kernels or runtime. By default, all.

source "$(dirname "$0")/common.sh"
install_packages "${library_packages[@]}" doctest-dev g++-aarch64-linux-gnu qemu-user

cmake --preset arm64
build_and_test build/arm64 "$@"

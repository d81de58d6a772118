#!/usr/bin/env bash
# check.sh PROGRAM UNISOLATED_PROGRAM OBJECT_FOLDER

set -euo pipefail
program=$1 unisolated=$2 objects=$3
ulimit -c 0

expect() {
  [[ $2 == "$3" ]] || { echo "$1: expected '$3', but got '$2'"; exit 1; }
}

for set in sse2 avx2 avx512; do
  expect "what $set.o exports" "$(nm -g --defined-only "$objects/$set.o" | wc -l)" 1
  expect "what $set.o shares or runs at start" \
    "$(readelf -SW "$objects/$set.o" | grep -E ' (GROUP|[A-Z]*INIT_ARRAY|FINI_ARRAY) |\.ctors' || true)" ""
done

# Some toolchains' own start-up files need x86-64-v2.
oldest=qemu64
[[ $(readelf -n "$program") != *x86-64-v2* ]] || oldest=Nehalem

# Without xsave, the CPU has AVX2 but no operating system can save its registers.
while read -r cpu set; do
  expect "on $cpu" "$(qemu-x86_64 -cpu "$cpu" "$program" 2>/dev/null)" "$set"
done <<END
$oldest sse2
Nehalem sse2
SandyBridge sse2
Haswell,-xsave sse2
Haswell,-fma sse2
Haswell,-bmi2 sse2
Haswell fma3+avx2
EPYC fma3+avx2
END

# QEMU has no AVX-512, so that is run only where the machine has it.
if grep -qw avx512vl /proc/cpuinfo; then expect "on this machine" "$("$program")" avx512bw; fi

# The same objects, linked as the compiler left them, show that the runs above can fail.
status=0
(qemu-x86_64 -cpu "$oldest" "$unisolated"; exit) >/dev/null 2>&1 || status=$?
expect "without isolation" "$(kill -l "$status")" ILL

#!/usr/bin/env bash
# Cross-compile the kernels for 64-bit Arm, and check under qemu that NEON gives this machine's bits.
# Needs cmake, ninja, g++-aarch64-linux-gnu and qemu-user.
. "$(dirname "$0")/common.sh"

build_digests host
build_digests arm -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
  -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_EXE_LINKER_FLAGS=-static

build/digests-host/fuzz/digests | tee "$scratch/digests.txt"
HALFPIXEL_VECTOR_PATH=neon qemu-aarch64 build/digests-arm/fuzz/digests | diff "$scratch/digests.txt" -
echo "NEON gives the same bits."

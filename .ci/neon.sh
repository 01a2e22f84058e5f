#!/usr/bin/env bash
# Cross-compile the kernels for 64-bit Arm, and check under qemu that NEON gives this machine's bits.
# Needs cmake, ninja, g++-aarch64-linux-gnu and qemu-user.
set -euo pipefail
cd "$(dirname "$0")/.."

build() {
  local folder=build/digests-$1
  shift
  cmake -S runtime_ops -B "$folder" -G Ninja -DHALFPIXEL_CODECS=OFF -DHALFPIXEL_WERROR=ON "$@" >/dev/null
  cmake --build "$folder" --target digests --parallel "$(nproc)" -- --quiet
}

build host
build arm -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
  -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_EXE_LINKER_FLAGS=-static

build/digests-host/fuzz/digests | tee build/digests-host/digests.txt
HALFPIXEL_VECTOR_PATH=neon qemu-aarch64 build/digests-arm/fuzz/digests | diff build/digests-host/digests.txt -
echo "NEON gives the same bits."

#!/usr/bin/env bash
# Compile and link both libraries for macOS on Apple silicon, with every codec. Linux cannot run them.
# Needs micromamba, cmake and ninja.
. "$(dirname "$0")/common.sh"

oldest=14.0
llvm=$scratch/llvm prefix=$scratch/macos sdk=$scratch/sdk
conda_install "$llvm" clangxx lld llvm-tools libcxx-devel
CONDA_OVERRIDE_OSX=$oldest conda_install "$prefix" --platform osx-arm64 libcxx "${conda_codecs[@]}"

# Apple's SDK is not for Linux. Zig's package has the open headers of its C library, and a list of its symbols.
quietly "$python" -m pip install --target "$scratch" --no-compile ziglang==0.16.0
mkdir -p "$sdk/usr/lib"
ln -s "$scratch/ziglang/lib/libc/include/any-darwin-any" "$sdk/usr/include"
ln -s "$scratch/ziglang/lib/libc/darwin/libSystem.tbd" "$sdk/usr/lib"

PATH=$llvm/bin:$PATH
LDFLAGS="-fuse-ld=lld -L$prefix/lib" CXXFLAGS="-stdlib++-isystem $llvm/include/c++/v1" \
  quietly cmake -S runtime_ops -B "$scratch/build" -G Ninja -DHALFPIXEL_WERROR=ON \
  -DCMAKE_SYSTEM_NAME=Darwin -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_CXX_COMPILER_TARGET=arm64-apple-macos$oldest \
  -DCMAKE_OSX_SYSROOT="$sdk" -DCMAKE_INSTALL_NAME_TOOL="$llvm/bin/llvm-install-name-tool" \
  -DCMAKE_PREFIX_PATH="$prefix"
cmake --build "$scratch/build" -- --quiet
cmake --install "$scratch/build" --prefix "$scratch" >/dev/null

cd "$scratch/halfpixel_ops"
diff codecs.txt <(printf '%s\n' JPEG PNG WebP GIF BMP)
exports() { llvm-nm --arch=arm64 --extern-only --defined-only --just-symbol-name "$1"; }
diff <(exports libhalfpixel_ops.dylib) <(echo _RegisterCustomOps)
diff <(exports libhalfpixel_delegate.dylib) <(printf '_tflite_plugin_%s_delegate\n' create destroy)
echo "Both libraries link for macOS, with every codec, and export only their entry points."

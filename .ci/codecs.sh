#!/usr/bin/env bash
# Build against conda-forge's newest libpng, libjpeg-turbo and libwebp, and run the decoding tests with them.
# Needs micromamba, cmake and ninja. $PYTHON must have halfpixel and its test tools.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}

if ! command -v micromamba >/dev/null; then
  echo "$0 needs micromamba on the PATH. conda-forge has it, as a package of that name." >&2
  exit 1
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
prefix=$scratch/codecs
micromamba create -qy -p "$prefix" --override-channels -c conda-forge libpng libjpeg-turbo libwebp-base zlib

cmake -S runtime_ops -B "$scratch/build" -G Ninja -DHALFPIXEL_WERROR=ON \
  -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_INSTALL_RPATH="$prefix/lib" >/dev/null
cmake --build "$scratch/build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" -- --quiet
cmake --install "$scratch/build" --prefix "$scratch/site" >/dev/null
cp runtime_ops/halfpixel_ops/*.py "$scratch/site/halfpixel_ops"
export PYTHONPATH=$scratch/site${PYTHONPATH:+:$PYTHONPATH}

"$python" .ci/linked_codecs.py "$prefix"
"$python" -m pytest -q tests/runtime_ops/test_{decoders,codec_releases,bad_image_files,loaders}.py \
  tests/runtime/test_image_decoder.py tests/formats/tensorflow/test_decoding.py

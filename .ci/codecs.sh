#!/usr/bin/env bash
# Build against conda-forge's newest libpng, libjpeg-turbo and libwebp, and run the decoding tests with them.
# Needs micromamba, cmake and ninja. $PYTHON must have halfpixel and its test tools.
. "$(dirname "$0")/common.sh"

prefix=$scratch/codecs
conda_install "$prefix" "${conda_codecs[@]}"

cmake -S runtime_ops -B "$scratch/build" -G Ninja -DHALFPIXEL_WERROR=ON -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
cmake --build "$scratch/build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" -- --quiet
cmake --install "$scratch/build" --prefix "$scratch/site" >/dev/null
cp runtime_ops/halfpixel_ops/*.py "$scratch/site/halfpixel_ops"
export PYTHONPATH=$scratch/site${PYTHONPATH:+:$PYTHONPATH}

"$python" .ci/linked_codecs.py "$prefix"
"$python" -m pytest -q tests/runtime_ops/test_{decoders,codec_releases,bad_image_files,loaders}.py \
  tests/runtime/test_image_decoder.py tests/formats/tensorflow/test_decoding.py

#!/usr/bin/env bash
# Run every fuzzer in runtime_ops/fuzz/ under AddressSanitizer and UndefinedBehaviorSanitizer.
# Usage: .ci/fuzz.sh [SECONDS for each, 10 by default]. Needs cmake, ninja, clang and its runtime libraries.
# The codecs' headers must be there too: without libwebp's, no WebP file is fuzzed.
# NAME_seeds.py, if there is one, writes the first inputs of NAME_fuzzer.cc. $PYTHON runs it.
. "$(dirname "$0")/common.sh"
seconds=${1:-10}
build=build/fuzz

cmake -S runtime_ops -B $build -G Ninja -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_CXX_FLAGS_RELEASE=-O1 \
  -DHALFPIXEL_FUZZ=ON -DHALFPIXEL_WERROR=ON >/dev/null
cmake --build $build --target fuzzers --parallel "$(nproc)" -- --quiet

for source in runtime_ops/fuzz/*_fuzzer.cc; do
  name=$(basename "$source" _fuzzer.cc)
  corpus=$build/corpus/$name
  mkdir -p "$corpus"
  if [ -f "runtime_ops/fuzz/${name}_seeds.py" ]; then
    PYTHONPATH=.${PYTHONPATH:+:$PYTHONPATH} "$python" "runtime_ops/fuzz/${name}_seeds.py" "$corpus"
  fi
  if ! "$build/fuzz/${name}_fuzzer" "$corpus" -seed=1 -len_control=0 -max_total_time="$seconds" -timeout=60 \
    -artifact_prefix="$build/$name-" 2>"$build/$name.log"; then
    tail -n 80 "$build/$name.log"
    exit 1
  fi
  echo "$name: $(tail -n 1 "$build/$name.log")"
done

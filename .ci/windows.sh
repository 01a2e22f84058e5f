#!/usr/bin/env bash
# Cross-compile a wheel for Windows x64 with MinGW-w64, and test it under Wine, in Windows builds of Python,
# onnxruntime and LiteRT. Needs Debian 12 with micromamba, cmake and ninja.
# Usage: .ci/windows.sh [PYTEST_ARGUMENTS, by default the native libraries and the stored models]
. "$(dirname "$0")/common.sh"
[ $# -gt 0 ] || set -- tests/runtime_ops tests/project/test_stored_models.py -m quick

debian_install g++-mingw-w64-x86-64-posix wine wine64
prefix=$scratch/windows
conda_install "$prefix" --platform win-64 python=3.11 "${conda_codecs[@]}"

export WINEPREFIX=$scratch/wine WINEDEBUG=-all
# Wine's own C runtime lacks functions that NumPy calls, and a crash must not wait for its debugger.
export WINEDLLOVERRIDES="ucrtbase,msvcp140,msvcp140_1,vcruntime140,vcruntime140_1=n,b;winedbg.exe=d"
trap 'wineserver -k || true; rm -rf "$scratch"' EXIT
quietly wine winecfg -v win10
# Python cannot start under Wine unless its streams are pipes.
windows() { true | wine "$@" 2>&1 | tr -d '\r'; }

cross=(-DCMAKE_SYSTEM_NAME=Windows -DCMAKE_CXX_COMPILER=x86_64-w64-mingw32-g++-posix)
build_digests host
build_digests windows "${cross[@]}"
build/digests-host/fuzz/digests >"$scratch/digests.txt"
for path in baseline avx2 avx512 vnni; do
  HALFPIXEL_VECTOR_PATH=$path build/digests-host/fuzz/digests &>/dev/null || continue
  HALFPIXEL_VECTOR_PATH=$path windows build/digests-windows/fuzz/digests.exe | diff "$scratch/digests.txt" -
  echo "Windows gives Linux's bits on the path $path."
done

CMAKE_ARGS="${cross[*]} -DCMAKE_PREFIX_PATH=$prefix/Library -DHALFPIXEL_WERROR=ON" \
  _PYTHON_HOST_PLATFORM=win-amd64 HALFPIXEL_REQUIRE_LIBRARY=1 \
  quietly "$python" -m pip wheel --no-deps --wheel-dir "$scratch/dist" .
# Later releases of pydantic, which Typer imports, call a function that this Wine lacks.
quietly "$python" -m pip install --target "$prefix/Lib/site-packages" --upgrade --platform win_amd64 \
  --python-version 3.11 --only-binary :all: "$scratch"/dist/*.whl pytest pytest-xdist colorama pydantic==2.5.3
# From here on, only the wheel has codecs.
rm "$prefix"/Library/bin/{jpeg,libpng,libwebp,libsharpyuv}*.dll

unset PYTHONPATH
windows "$prefix/python.exe" .ci/check_install.py
windows "$prefix/python.exe" -m pytest -q -p no:cacheprovider "$@"

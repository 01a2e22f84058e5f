#!/usr/bin/env bash
# Before a release: an sdist and a git URL each install outside the checkout, convert and run.
# So does a build without libpng and libjpeg, which lacks only those codecs.
# Three builds of the library are too slow for every change.
. "$(dirname "$0")/common.sh"
cd "$scratch"

python3 -m venv builder
builder/bin/pip install -q build
quietly builder/bin/python -m build --sdist --outdir dist "$checkout"

python3 -m venv user
for package in dist/*.tar.gz "git+file://$checkout@$(git -C "$checkout" rev-parse HEAD)"; do
  user/bin/pip install -q --no-cache-dir "$package"
  quietly user/bin/python "$checkout/.ci/check_install.py"
  echo "installed, converted and ran: $package"
  user/bin/pip uninstall -qy halfpixel
done

SKBUILD_CMAKE_DEFINE="CMAKE_DISABLE_FIND_PACKAGE_PNG=ON;CMAKE_DISABLE_FIND_PACKAGE_JPEG=ON;HALFPIXEL_WERROR=ON" \
  user/bin/pip install -q --no-cache-dir "$checkout"
user/bin/halfpixel --version | grep -x "missing codecs: JPEG, PNG"
echo '{"framework": "pillow", "calls": [{"op": "resize", "size": [8, 8]}]}' >pipeline.json
user/bin/halfpixel convert pipeline.json --decode -o model.onnx | grep "built without it"
user/bin/python -c "import sys, PIL.Image; PIL.Image.open(sys.argv[1]).convert('RGB').save('photo.bmp')" "$checkout/docs/report.png"
user/bin/halfpixel run model.onnx photo.bmp >/dev/null
(user/bin/halfpixel run model.onnx "$checkout/docs/report.png" 2>&1 || true) | grep "PNG images need libpng"

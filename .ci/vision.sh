#!/usr/bin/env bash
# Run the tests that need torchvision, transformers and timm. PYTHON has halfpixel and its test extra.
. "$(dirname "$0")/common.sh"

# torchvision needs a PyTorch of its own, so this environment lies over PYTHON's and hides that one.
site() { "$1" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }
python3 -m venv "$scratch/venv"
site "$python" >"$(site "$scratch/venv/bin/python")/base.pth"
python=$scratch/venv/bin/python
"$python" -m pip install -q --no-compile torch==2.14.1 torchvision==0.29.1 transformers timm
"$python" -c 'import timm, torchvision, transformers'
"$python" -m pytest -q -n auto -m vision

"""Translations to Arm NN run in Arm NN: as descriptions, and as the printed C++."""

import subprocess

import numpy as np
import pytest

import halfpixel
from tests.support.armnn_live import resize_job, run_armnn
from tests.support.calls import one_call
from tests.support.onnx_models import resize_model, run_onnxruntime
from tests.support.resizing import assert_equivalent, noise
from tests.support.translations import PYTHON_TARGETS, every_target, run_code, run_description, translated

pytestmark = pytest.mark.armnn

SHAPE, SIZES = (1, 2, 9, 14), [1, 2, 20, 6]
METHODS = [
    *(
        {"mode": "linear", "coordinate_transformation_mode": mode}
        for mode in ("half_pixel", "asymmetric", "align_corners")
    ),
    {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"},
    {"coordinate_transformation_mode": "align_corners", "nearest_mode": "round_prefer_ceil"},
]
PROGRAM = """
#include <armnn/ArmNN.hpp>
#include <cstdio>
int main() {
  auto network = armnn::INetwork::Create();
  armnn::IConnectableLayer* image = network->AddInputLayer(0);
  armnn::TensorInfo in({1, 9, 14, 2}, armnn::DataType::QAsymmU8, 1.0f, 0);
  image->GetOutputSlot(0).SetTensorInfo(in);
  PASTED
  resized->GetOutputSlot(0).Connect(network->AddOutputLayer(0)->GetInputSlot(0));
  const armnn::TensorInfo out = resized->GetOutputSlot(0).GetTensorInfo();
  auto runtime = armnn::IRuntime::Create({});
  armnn::NetworkId id;
  runtime->LoadNetwork(id, armnn::Optimize(*network, {"CpuRef"}, runtime->GetDeviceSpec()));
  std::vector<char> given(in.GetNumBytes()), result(out.GetNumBytes());
  if (std::fread(given.data(), 1, given.size(), stdin) != given.size()) return 1;
  runtime->EnqueueWorkload(id, {{0, armnn::ConstTensor(in, given.data())}},
                           {{0, armnn::Tensor(out, result.data())}});
  std::fwrite(result.data(), 1, result.size(), stdout);
}
"""


def test_descriptions_agree_with_the_source_in_live_armnn():
    jobs, checks = [], []
    for dtype in ("float32", "float16", "uint8"):
        for method in METHODS:
            model, image = resize_model(SHAPE, dtype=dtype, sizes=SIZES, **method), noise(SHAPE, dtype)
            op = translated(model, "armnn")
            assert op.equivalent
            (call,) = op.description["calls"]
            jobs.append(
                resize_job(image, **{key: call[key] for key in call.keys() - {"op", "inputs", "output"}})
            )
            checks.append((run_onnxruntime(model, image), image, "mode" in method))
    for actual, (expected, image, interpolates) in zip(run_armnn(jobs), checks, strict=True):
        assert_equivalent(actual, expected, image, interpolates=interpolates)


@pytest.mark.parametrize("method", ["Bilinear", "NearestNeighbor"])
@pytest.mark.parametrize("target", every_target())
def test_requantization_is_kept(target, method):
    scales = {"input_scale": 0.5, "input_offset": 10, "output_scale": 0.7, "output_offset": 3}
    keys = {"method": method, "half_pixel_centers": True, "layout": "NCHW", "quantization": scales}
    source = one_call("armnn", "Resize", {"image": ("uint8", SHAPE)}, out_height=18, out_width=28, **keys)
    image = noise(SHAPE, "uint8")
    (expected,) = run_armnn([resize_job(image, 18, 28, **keys)])
    op = translated(source, target)
    assert op.equivalent
    assert_equivalent(run_description(op.description, image), expected, image)
    if target in PYTHON_TARGETS:
        assert_equivalent(run_code(target, op.code, image), expected, image)


def test_printed_cpp_compiles_and_runs(tmp_path):
    image = noise((1, 9, 14, 2), "uint8")
    source = one_call(
        "tensorflow",
        "ResizeBilinear",
        {"image": ("uint8", image.shape)},
        size=[20, 6],
        half_pixel_centers=True,
    )
    # The code for a second op stands in the same scope.
    source["calls"].append({**source["calls"][0], "output": "other"})
    first, second = halfpixel.translate({**source, "outputs": ["result", "other"]}, "armnn").ops
    pasted = f"{first.code}\n{second.code}"
    (tmp_path / "main.cpp").write_text(PROGRAM.replace("PASTED", pasted))
    subprocess.run(["c++", "main.cpp", "-o", "main", "-larmnn"], cwd=tmp_path, check=True)
    output = subprocess.run(
        [tmp_path / "main"], input=image.tobytes(), capture_output=True, check=True
    ).stdout
    assert_equivalent(
        np.frombuffer(output, np.float32).reshape(1, 20, 6, 2), run_description(source, image), image
    )

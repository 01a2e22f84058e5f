import platform

import pytest

from tests.support.arm_vectors import Vector, description
from tests.support.armnn_live import resize_job, run_armnn
from tests.support.equivalence import Case, run_case
from tests.support.resizing import noise

pytestmark = pytest.mark.armnn


def resize_case(method, flag, layout):
    settings = {"out_height": 41, "out_width": 18, "method": method, "layout": layout, flag: True}
    image = noise([{"N": 2, "H": 14, "W": 47, "C": 3}[axis] for axis in layout], "float32")
    return Case(
        f"{method}-{flag}-{layout}",
        lambda: description({"framework": "armnn"}, [Vector({"op": "Resize", **settings}, [image])]),
        lambda: [image],
        lambda source, inputs, exact: run_armnn([resize_job(inputs[0], **settings)])[0],
        interpolates=method == "Bilinear",
    )


CASES = [
    resize_case("Bilinear", "half_pixel_centers", "NHWC"),
    resize_case("Bilinear", "align_corners", "NCHW"),
    resize_case("NearestNeighbor", "half_pixel_centers", "NCHW"),
]


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("case", CASES, ids=str)
def test_every_runner_gives_arm_nn_s_result(case, exact):
    if exact and platform.machine() != "x86_64":
        pytest.skip("the exact level follows CpuRef on x86-64")
    run_case(case, exact)

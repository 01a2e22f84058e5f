import pytest

from tests.formats.coreml.kinds import COMPRESSIONS, compressed, quantized_network, whole_models
from tests.formats.coreml.mutations import converts, original
from tests.formats.coreml.writing import WRITES


@pytest.mark.coreml
@pytest.mark.parametrize("first", range(0, 300, 100))
def test_a_damaged_file_converts_or_is_refused(first, tmp_path):
    assert {converts(seed, tmp_path) for seed in range(first, first + 100)} == {False, True}


def _some_compressed():
    return [
        *(compressed(*each[:2]) for each in COMPRESSIONS[1::3]),
        quantized_network(3, "LINEAR_QUANTIZATION"),
    ]


@pytest.mark.exhaustive
@pytest.mark.parametrize("models", [pytest.param(x, marks=WRITES) for x in (_some_compressed, whole_models)])
def test_so_does_one_that_is_compressed_or_has_stages(models, tmp_path):
    groups = [list(map(original, models()))]
    assert {converts(seed, tmp_path, groups) for seed in range(150)} == {False, True}

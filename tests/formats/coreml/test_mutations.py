import pytest

from tests.formats.coreml.mutations import converts


@pytest.mark.coreml
@pytest.mark.parametrize("first", range(0, 300, 100))
def test_a_damaged_file_converts_or_is_refused(first, tmp_path):
    assert {converts(seed, tmp_path) for seed in range(first, first + 100)} == {False, True}

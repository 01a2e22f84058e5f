"""Image ops against live PyTorch: as each exporter writes them, repaired, and converted directly."""

import pytest

import halfpixel
from tests.support.pytorch_cases import CASES, EXPORTERS, converted_directly, exports, judged

pytestmark = [pytest.mark.torch, pytest.mark.exhaustive]
_GROUPS = 20
# Each group is spread over the whole matrix.
groups = pytest.mark.parametrize("cases", [CASES[at::_GROUPS] for at in range(_GROUPS)], ids=range(_GROUPS))


def test_the_matrix_is_large_and_its_names_are_distinct():
    assert len({case.name for case in CASES}) == len(CASES) >= 200


@groups
@pytest.mark.parametrize("exporter", EXPORTERS)
def test_inspect_flags_the_wrong_exports_and_repair_mends_them(cases, exporter):
    for case, model in exports(cases, exporter):
        outcome = judged(case, model, exporter)
        assert outcome.is_flagged != outcome.is_right or outcome.is_lost, case
        assert outcome.is_repaired != outcome.is_lost, case
        repaired, exact = halfpixel.convert(model).model, halfpixel.convert(model, exact=True).model
        assert outcome.is_flagged or repaired == model, case
        assert halfpixel.convert(repaired).model == repaired, case
        assert halfpixel.convert(exact, exact=True).model == exact, case
        assert outcome.is_lost or case.is_right(exact), case
        for again in map(halfpixel.inspect, (repaired, exact)):
            assert not again.needs_repair and "record" not in str(again), case


@groups
def test_a_direct_conversion_is_right(cases):
    for exact in (False, True):
        for case, model in converted_directly(cases, exact):
            assert case.is_right_every_way(model), (case, exact)
            assert "record" not in str(halfpixel.inspect(model)).replace("record has the op", ""), case

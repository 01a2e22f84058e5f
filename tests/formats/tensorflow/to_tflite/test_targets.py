"""Requests for another output format that are refused before TensorFlow is needed."""

import pytest

import halfpixel
from tests.support.verifying import SEGMENTER


@pytest.mark.parametrize(
    ("target", "message"), [("tflite", "only TensorFlow and Keras"), ("coreml", "not to 'coreml'")]
)
def test_a_target_that_the_source_cannot_reach_is_refused_in_one_line(target, message):
    with pytest.raises(halfpixel.HalfpixelError, match=message) as caught:
        halfpixel.convert(SEGMENTER, to=target)
    assert "\n" not in str(caught.value)

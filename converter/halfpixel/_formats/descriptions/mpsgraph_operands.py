"""What MPSGraph's calls share: a name, and short vectors that are either constants or tensors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from halfpixel._formats.descriptions.call import Call, CallSite
from halfpixel._graph.strict_tracing import position_tracer
from halfpixel._sampling.arrays import Array, known
from halfpixel._shapes import shape_text


@dataclass(frozen=True, kw_only=True)
class GraphCall(Call):
    name: str | None = None

    def vector(
        self, site: CallSite, keys: Sequence[str], dtype: npt.DTypeLike, count: int, meaning: str
    ) -> list[Array] | None:
        """The `count` scalars under whichever of `keys` is given. `meaning` says what they are."""
        given = [key for key in keys if getattr(self, key) is not None]
        if len(given) > 1:
            raise site.invalid(f"give either {given[0]!r} or {given[1]!r}, not both")
        if not given:
            return None
        key, stated = given[0], getattr(self, given[0])
        if not isinstance(stated, str):
            if len(stated) != count:
                raise site.invalid(f"{key!r} must hold {count} numbers ({meaning}), not {len(stated)}")
            return [known(entry, dtype) for entry in stated]
        builder, tensor = site.builder, site.tensor(key, stated)
        site.check_dtype(
            key, tensor, ("int32", "int64") if np.dtype(dtype).kind == "i" else ("float32", "float16")
        )
        if site.shape(tensor) not in ((count,), (None,)):
            raise site.invalid(
                f"{key!r} must hold {count} numbers ({meaning}), "
                f"but has the shape {shape_text(site.shape(tensor))}"
            )
        entries = builder.op("Reshape", builder.cast(tensor, dtype), [count])
        return [
            position_tracer(builder).array(builder.op("Gather", entries, index)) for index in range(count)
        ]

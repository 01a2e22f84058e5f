"""Regions of interest, each pooled to one size."""

from dataclasses import dataclass

from halfpixel._sampling.spec import Family, KernelCall, OpInputs, Role, Spec


@dataclass(frozen=True)
class RegionSpec(Spec):
    """Each output pools bilinear samples of its cell of a box (left, top, right, bottom), in pixels.

    It has no op of ours: onnxruntime's RoiAlign gives torchvision's bits.
    """

    family, roles, spatial_axes = Family.REGIONS, (Role.BOXES, Role.BOX_INDICES, Role.SIZE), (2, 3)

    # Boxes are measured from the image's edge. Otherwise from its first pixel, and a side is at least 1.
    aligned: bool
    spatial_scale: float = 1.0
    # Samples along each side of a cell. 0 is as many as the cell has pixels.
    sampling_ratio: int = 0
    takes_largest: bool = False

    def describe(self) -> str:
        count = (
            f"{self.sampling_ratio}x{self.sampling_ratio}" if self.sampling_ratio else "a pixel's worth of"
        )
        origin = "edge" if self.aligned else "first pixel"
        return (
            f"the {'largest' if self.takes_largest else 'mean'} of {count} linear samples in each cell of a "
            f"box; boxes are scaled by {self.spatial_scale:.6g}, and measured from the image's {origin}"
        )

    def kernel_call(self, inputs: OpInputs) -> KernelCall:
        raise NotImplementedError

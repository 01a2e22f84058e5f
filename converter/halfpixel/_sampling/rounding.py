"""Ways of getting to a whole number, for pixel positions and pixel values alike."""

from enum import StrEnum

from halfpixel._sampling.arrays import Array, where


class Rounding(StrEnum):
    FLOOR = "floor"
    CEIL = "ceil"
    TOWARD_ZERO = "toward_zero"
    HALF_UP = "half_up"
    HALF_DOWN = "half_down"
    HALF_EVEN = "half_even"
    HALF_ODD = "half_odd"
    HALF_AWAY = "half_away"
    # Truncates x + 0.5, a sum that itself rounds.
    ADD_HALF = "add_half"

    def apply(self, x: Array) -> Array:
        """Whole numbers in x's own float type. Ties are judged on the exact remainder."""
        match self:
            case Rounding.FLOOR:
                return x.floor()
            case Rounding.CEIL:
                return x.ceil()
            case Rounding.TOWARD_ZERO:
                return where(x < 0, x.ceil(), x.floor())
            case Rounding.ADD_HALF:
                return Rounding.TOWARD_ZERO.apply(x + 0.5)
            case Rounding.HALF_EVEN:
                return x.round_even()
            case Rounding.HALF_AWAY:
                magnitude = Rounding.HALF_UP.apply(abs(x))
                return where(x < 0, -magnitude, magnitude)
            case Rounding.HALF_ODD:
                even = x.round_even()
                return where(abs(x - even).equals(0.5), x + (x - even), even)
        below = x.floor()
        goes_up = x - below >= 0.5 if self is Rounding.HALF_UP else x - below > 0.5
        return below + goes_up.astype(x.dtype)

"""Elementwise ops."""

from tests.formats.tensorflow.op_cases.table import (
    ANY,
    COMMON,
    FLOATS,
    INTEGERS,
    NO_DOUBLES,
    NUMBERS,
    SIGNED,
    case,
    each,
    grid,
    raw,
)
from tests.formats.tensorflow.op_trials import Setting, nonzero, ordered, real, tame, whole, wild
from tests.support.frameworks import keras, tf

each("Abs Neg Sign", SIGNED, wild("ah"))
each("Ceil Floor IsNan IsInf IsFinite", FLOATS, wild("ah"))
each("Rint", "float32 float64", wild("ah"))
each("Round", f"{FLOATS} int32", wild("ah"))
each("Square", NUMBERS, wild("ah"), rounds=True)
each("Relu Relu6", f"{SIGNED} uint8", ordered("ah"))
each("Acos Acosh Asin Asinh Atan Atanh Cosh Sinh Tan Erf Erfc", NO_DOUBLES, wild("ah"), rounds=True)
each("Cos Sin Tanh Exp Log", FLOATS, wild("ah"), rounds=True)
each("Sqrt Rsqrt Reciprocal Sigmoid Softplus Softsign Elu Selu", FLOATS, wild("ah"), rounds=True)
each("LeakyRelu", FLOATS, wild("ah"), over=grid(alpha=[0.2, -0.5, 3.0]), rounds=True)
each("Add", SIGNED, wild("a1h"), wild("bh"))
each("AddV2 Sub Mul Maximum Minimum", NUMBERS, wild("a1h"), wild("bh"))
each("Equal NotEqual Less LessEqual Greater GreaterEqual", NUMBERS, wild("a1h"), wild("bh"))
each("SquaredDifference", f"{FLOATS} int32 int64", wild("a1h"), wild("bh"), rounds=True)
each("Atan2", NO_DOUBLES, wild("a1h"), wild("bh"), rounds=True)
each("RealDiv DivNoNan Pow", FLOATS, wild("a1h"), wild("bh"), rounds=True)
each("Div TruncateDiv FloorDiv FloorMod", NUMBERS, wild("a1h"), nonzero("bh"), rounds=True)
each("Pow", "int32 int64", tame("ah"), whole("h", 0, 40, None), note="integers")
case(
    "Pow: constant exponents",
    FLOATS,
    lambda x: [x**p for p in (2, 3, 0.5, -0.5, -1, 0, 1.5)],
    real("ah", -3, 3),
    rounds=True,
)
case("FloorDiv FloorMod: by constants", SIGNED, lambda x: [x // 3, x % 3, x // -2, x % -2], tame("ah"))
case("Div Mul: of one", "int32", lambda x, y: raw("Div", 1, x) * y, nonzero("ah"), tame("ah"))
case("AddN", f"{FLOATS} int32", lambda *terms: tf.add_n(terms), tame("ab"), tame("ab"), tame("ab"))
each("ClipByValue", COMMON, wild("ah"), Setting(tame("")), Setting(tame("")))
each("ClipByValue", "float32 int32", wild("ah"), tame("ah"), tame("ah"), note="each element")
case(
    "Maximum Minimum: clips",
    COMMON,
    lambda x: [tf.clip_by_value(x, 1, 3), tf.clip_by_value(x, 3, 1)],
    wild("ah"),
)
each("LogicalAnd LogicalOr Equal", "bool", tame("a1"), tame("b"), note="truths")
each("LogicalNot", "bool", tame("ab"))
each("BitwiseAnd BitwiseOr BitwiseXor", INTEGERS, wild("a1h"), wild("bh"))
each("Invert", INTEGERS, wild("ah"))
each("LeftShift RightShift", INTEGERS, wild("ah"), whole("ah", -2, 9, None))
each("LeftShift RightShift", "int32 int64 uint32", wild("ah"), whole("h", 28, 66, None), note="far")
case("Bitcast", "float32", lambda x: keras.ops.signbit(x), ordered("ah"))
case("Cast", f"{INTEGERS} bool", lambda x: [tf.cast(x, to) for to in f"{NUMBERS} bool".split()], wild("ah"))
case(
    "Cast: between floats", FLOATS, lambda x: [tf.cast(x, to) for to in f"{FLOATS} bool".split()], wild("ah")
)
case("Cast: toward zero", FLOATS, lambda x: [tf.cast(x, to) for to in SIGNED.split()], tame("ah"))
case(
    "Cast: there and back",
    "float32",
    lambda x: [tf.cast(tf.cast(x, to), x.dtype) for to in ("float16", "bfloat16", "int32", "bool")],
    real("ah", -9, 9),
)
case(
    "Cast: saturated",
    "float32 int32 int64",
    lambda x: [tf.saturate_cast(x, to) for to in ("uint8", "int16")],
    ordered("ah"),
)
each("Select", ANY, tame("ab", "bool"), wild("ab"), wild("ab"))
each("Select", "float32", tame("d", "bool"), wild("dd"), wild("dd"), note="rows")
each("SelectV2", f"{NUMBERS} bool", tame("a1", "bool"), wild("b"), wild(""))
each("Identity StopGradient ZerosLike OnesLike", ANY, wild("ab"))
case(": several identities", "float32", lambda x, y: tf.identity_n([x, y]), wild("ab"), wild("c"))
case(
    "CheckNumerics EnsureShape",
    "float32",
    lambda x: tf.ensure_shape(tf.debugging.check_numerics(x, ""), [None, 3]),
    tame("a3"),
)
case("Placeholder Const", ANY, lambda x, y: [x, y], wild("ab"), Setting(wild("3"), False))
each("Relu Relu6", "float32", wild("ah"), note="NaN")
each("FloorDiv FloorMod", "float32", wild("h"), tame("h"), note="by zero", rounds=True)
each("Select", "float32", tame("", "bool"), wild("ab"), wild("ab"), note="one condition")

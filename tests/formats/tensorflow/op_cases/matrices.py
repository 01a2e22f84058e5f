"""Products, bands and diagonals of matrices."""

from tests.formats.tensorflow.op_cases.table import ANY, BOTH, FLOATS, case, each, grid, raw
from tests.formats.tensorflow.op_trials import Setting, given, real, tame, whole, wild
from tests.support.frameworks import tf

each(
    "MatMul",
    f"{FLOATS} int32 int64",
    tame("aa"),
    tame("aa"),
    over=grid(transpose_a=BOTH, transpose_b=BOTH),
    rounds=True,
)
each("MatMul", "float32", tame("ab"), tame("bc"), note="empty", rounds=True)
each("BatchMatMul", "float32", tame("abb"), tame("abb"), over=grid(adj_x=BOTH, adj_y=BOTH), rounds=True)
each("BatchMatMulV2", FLOATS, tame("a1bb"), tame("cbb"), over=grid(adj_x=BOTH, adj_y=BOTH), rounds=True)
each("BatchMatMulV2", "float32 int32", tame("abc"), tame("cd"), note="empty", rounds=True)
each("BatchMatMulV3", "int8 uint8", wild("dbh"), wild("hc"), over=[{"Tout": "int32"}])
for equation in (
    "ab,bc->ac",
    "abd,cd->abc",
    "aA,Ab->ab",
    "ab,cd->ad",
    "...ab,...bc->...ca",
    "daa->da",
    "ab->b",
    "abc,abd->acd",
    "ab,ab->",
):
    shapes = equation.partition("->")[0].replace("...", "e").replace("A", "f").split(",")
    case(
        f"Einsum: {equation}",
        "float32 int32",
        lambda *x, e=equation: raw("Einsum", x, e),
        *map(tame, shapes),
        rounds=True,
    )
each("MatrixDeterminant", "float32", real("a33"), rounds=True)
each("MatrixBandPart", ANY, wild("ahi"), Setting(whole("", -2, 3)), Setting(whole("", -2, 3)))
each("MatrixBandPart", "float32", wild("ab"), given(0), given(0), note="diagonal")
each("MatrixDiag MatrixDiagPart", ANY, wild("abc"))
ALIGNS = grid(align=["LEFT_LEFT", "LEFT_RIGHT", "RIGHT_LEFT", "RIGHT_RIGHT"])
for band, diagonals in [(0, "a4"), (-2, "a3"), ([-1, 2], "a44"), ([2, 3], "a22")]:
    for version, over in (("V2", [{}]), ("V3", ALIGNS)):
        fill = Setting(tame(""))
        each(
            f"MatrixDiagPart{version}",
            "float32 int32",
            wild("ahi"),
            given(band),
            fill,
            over=over,
            note=f"{band}",
        )
        each(
            f"MatrixDiag{version}",
            "float32 int32",
            wild(diagonals),
            given(band),
            given(-1),
            given(-1),
            fill,
            over=over,
            note=f"{band}",
        )
    each(
        "MatrixSetDiagV3",
        "float32 int32",
        wild("254"),
        wild(f"2{diagonals[1:]}"),
        given(band),
        over=ALIGNS,
        note=f"{band}",
    )
for rows, columns in [(5, -1), (-1, 6), (3, 4)]:
    each(
        "MatrixDiagV3",
        "float32",
        wild("a3"),
        given(1),
        given(rows),
        given(columns),
        given(9, None),
        note=f"{rows} by {columns}",
    )
each("MatrixSetDiag", "float32", wild("a54"), wild("a4"))
case(
    "MatrixDiagV3: eye",
    "int32",
    lambda n, m: [tf.eye(n), tf.eye(n, m), tf.eye(n, batch_shape=[2])],
    whole("", 1, 4),
    whole("", 1, 4),
)
each("MatMul", "int32 int64", wild("dh"), wild("he"), note="large")
each("MatrixDeterminant", "float32", tame("d11"), note="one", rounds=True)

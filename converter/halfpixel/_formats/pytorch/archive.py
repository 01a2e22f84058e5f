"""Loads a .pt2 file without running code from it.

torch.export.load unpickles, evaluates size expressions and guards, imports what a tree names, and pastes
names into generated Python. So it is given a new archive, which holds only what has been checked.
"""

import ast
import json
import re
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from halfpixel._formats.archives import Unpacked
from halfpixel._formats.pytorch.branches import frozen_size_error
from halfpixel._formats.pytorch.environment import failing_as, require
from halfpixel._limits import MAX_NESTING, MAX_NODES, check_limit, check_tensor_size
from halfpixel._spelling import shown
from halfpixel.errors import InvalidModelError, UnsupportedError

_PROGRAM = "models/model.json"
_CONFIGS = ("data/weights/model_weights_config.json", "data/constants/model_constants_config.json")
_HEADERS = ("archive_format", "archive_version", "byteorder", ".data/version")
_PAYLOAD = re.compile(r"(weight|tensor)_\d+")
_NAME = re.compile(r"[\w .:+\-/@]*")
_TARGET = re.compile(
    r"torch\.ops\.(aten|prims|torchvision|quantized_decomposed)\.(?!(from_file|save|_print)\.)\w+\.[A-Za-z]\w*"
    r"|torch\.ops\.higher_order\.(cond|map_impl|scan|while_loop|wrap_with_set_grad_enabled|wrap_with_autocast)"
    r"|_operator\.(add|sub|mul|truediv|floordiv|mod|pow|neg|pos|abs|[lg][te]|eq|ne|and_|or_|not_|[lr]shift|getitem)"
    r"|math\.(ceil|floor|trunc)|torch\._?sym_[a-z]+"
)
# SymPy's and PyTorch's names for the arithmetic of sizes.
_FUNCTIONS = re.compile(
    r"Symbol|Integer|Rational|Add|Mul|Max|Min|Abs|And|Or|Not|Eq|Ne|[LG][te]|(Une|E)quality"
    r"|(Strict)?(Less|Greater)Than|(Floor|Clean|Ceil|FloatTrue|IntTrue)Div|(Python)?Mod|ModularIndexing|Where"
    r"|(Ceil|Floor|Trunc|Round)ToInt|(Trunc)?ToFloat|RoundDecimal|FloatPow|Identity|Piecewise"
    r"|ExprCondPair|OpaqueUnaryFn_sqrt|true|false|(int_)?oo"
)
# In any other form, SymPy could work out a number of any length.
_FLOAT = re.compile(r"Float\('[\d.+-]+(e[+-]?\d{1,3})?'(, precision=\d\d)?\)")
_POWER, _EXPONENT = (
    re.compile(r"\b(Pow|PowByNatural|[LR]Shift)\b"),
    re.compile(r"Integer\(-?\d\d?\)|Rational\(-?1, 2\)"),
)
_FROZEN_NUMBER = re.compile(r"(?:\d\.\d| / |float\().{0,500} == (?![01]$)[\d.e-]+$")
_CONTAINERS = ("builtins.tuple", "builtins.list")
_REMEDY = "If you trust the file, load it with torch.export.load, and pass the result to halfpixel.convert"


class _Unsafe(Exception):
    """What in the file could run code."""


def load_program(path: Path) -> Any:
    torch = require()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        checked = Path(folder, "model.pt2")
        with failing_as(
            f"{str(path)!r} is not a program that torch.export.save wrote, or is damaged", InvalidModelError
        ):
            try:
                with zipfile.ZipFile(checked, "w", strict_timestamps=False) as copy:
                    _copy_checked(Unpacked(path), copy)
            except _Unsafe as error:
                raise UnsupportedError(
                    f"{str(path)!r} holds {error}, which could run code. {_REMEDY}."
                ) from error
            program = torch.export.load(checked)
            _mend_examples(program)
            return program


def _mend_examples(program: Any) -> None:
    """The loader files a derived size, such as 32*s0, as if it were a symbol, and the exporter then fails."""
    values = (node.meta.get("val") for node in program.graph.nodes)
    for environment in {x.fake_mode.shape_env for x in values if hasattr(x, "fake_mode")}:
        examples = environment.backed_var_to_val
        for size in [each for each in examples if not each.is_Symbol]:
            example = examples.pop(size)
            environment.var_to_range.pop(size, None)
            for symbol in size.free_symbols - set(examples):
                (examples[symbol],) = require("sympy").solve(size - example, symbol)


def _copy_checked(given: Unpacked, copy: zipfile.ZipFile) -> None:
    entries = {"/".join(file.parts[1:]) or file.name: given.folder / file for file in given.files()}
    if any(name.endswith(("data.pkl", "serialized_state_dict.pt", "weights/model.pt")) for name in entries):
        raise _Unsafe("pickled weights, as torch.save and older releases of torch.export.save write them")
    if _PROGRAM not in entries:
        raise ValueError(f"it has no {_PROGRAM}")
    copied = {name for name in _HEADERS if name in entries}
    for name in (_PROGRAM, *_CONFIGS):
        content = json.loads(entries[name].read_bytes())
        check_limit("the number of nodes in the model", _count_within_limits(content), MAX_NODES)
        for key, payload in content["config"].items() if name in _CONFIGS else ():
            if payload["use_pickle"] or not _PAYLOAD.fullmatch(payload["path_name"]):
                raise _Unsafe(f"the pickled object {shown(key)}")
            copied.add(stored := f"{name.rpartition('/')[0]}/{payload['path_name']}")
            # PyTorch's loader would take it for zeros.
            if not entries[stored].stat().st_size and {"as_int": 0} not in payload["tensor_meta"]["sizes"]:
                raise ValueError(f"it holds no values for {shown(key)}")
        copy.writestr(f"model/{name}", json.dumps(_checked(content)))
    # The example inputs are a pickle, and are not needed.
    copy.writestr("model/data/sample_inputs/model.pt", b"")
    for name in copied:
        copy.write(entries[name], f"model/{name}")


def _count_within_limits(value: Any, name: str = "", depth: int = 0) -> int:
    """The number of nodes, once each graph's depth and each declared tensor's size is checked."""
    count = 0
    match value:
        case {"sizes": list(sizes), "dtype": dtype}:
            item_bytes = require("torch._export.serde.serialize").deserialize_scalar_type(dtype).itemsize
            check_tensor_size(name, (int(size.get("as_int", 1)) for size in sizes), item_bytes)
        case {"nodes": list(nodes)}:
            check_limit("the depth to which the model's subgraphs nest", depth, MAX_NESTING)
            count, depth = len(nodes), depth + 1
        case list():
            return sum(_count_within_limits(item, name, depth) for item in value)
    parts = value.items() if isinstance(value, dict) else ()
    return count + sum(
        _count_within_limits(x, name if key == "tensor_meta" else key, depth) for key, x in parts
    )


def _checked(value: Any, key: str = "") -> Any:
    match key, value:
        case "metadata" | "treespec_namedtuple_fields", _:
            return {}
        case "guards_code", _:
            for guard in filter(_FROZEN_NUMBER.search, value):
                raise frozen_size_error(guard)
            return []
        case "device" | "as_device", dict():
            return {"type": "cpu", "index": None}
        # Its keys are sizes, such as 32*s0, which are only looked up.
        case "range_constraints", dict():
            return {name: _checked(item) for name, item in value.items()}
        case _, dict():
            return {_checked(name): _checked(item, name) for name, item in value.items()}
        case _, list():
            return [_checked(item, key) for item in value]
        case "in_spec" | "out_spec", str():
            version, tree = json.loads(value)
            return json.dumps([version, _plain_tree(tree)])
        case "expr_str", str():
            _check_expression(ast.parse(value, mode="eval").body)
        case "target" | "as_operator", str():
            if not _TARGET.fullmatch(value):
                raise _Unsafe(f"a call of {shown(value)}")
            if ".torchvision." in value:
                require("torchvision")
        # These are only ever quoted.
        case "as_string" | "as_strings", _:
            pass
        case _, str() if not _NAME.fullmatch(value):
            raise _Unsafe(f"the name {shown(value)}")
    return value


def _plain_tree(tree: dict[str, Any]) -> dict[str, Any]:
    """The same leaves, in tuples, lists and dicts alone."""
    children = [_plain_tree(child) for child in tree["children_spec"]]
    if tree["type"] is None:
        return {"type": None, "context": None, "children_spec": []}
    keys = (
        json.loads(tree["context"])
        if str(tree["context"]).startswith('["') or tree["context"] == "[]"
        else None
    )
    if (
        keys is not None
        and len(keys) == len(children)
        and all(isinstance(x, str) and _NAME.fullmatch(x) for x in keys)
    ):
        return {"type": "builtins.dict", "context": json.dumps(keys), "children_spec": children}
    kind = tree["type"] if tree["type"] in _CONTAINERS else _CONTAINERS[0]
    return {"type": kind, "context": "null", "children_spec": children}


def _check_expression(node: ast.expr) -> None:
    match node:
        # Any other function would evaluate a string.
        case ast.Call(ast.Name("Symbol"), [ast.Constant(str(text))], keywords) if re.fullmatch(
            r"[\w.+-]+", text
        ):
            parts = [keyword.value for keyword in keywords]
        case ast.Call(ast.Name("Float")) if _FLOAT.fullmatch(ast.unparse(node)):
            parts = []
        case ast.Call(ast.Name(name), [base, exponent], []) if (
            _POWER.fullmatch(name)
            and _EXPONENT.fullmatch(ast.unparse(exponent))
            and not _POWER.search(ast.unparse(base))
        ):
            parts = [base]
        case ast.Call(ast.Name() as function, arguments, []):
            parts = [function, *arguments]
        case ast.UnaryOp(ast.USub(), operand):
            parts = [operand]
        case ast.Constant(int() | float()):
            parts = []
        case ast.Name(name) if _FUNCTIONS.fullmatch(name):
            parts = []
        case _:
            raise _Unsafe(f"the size expression {shown(ast.unparse(node))}")
    for part in parts:
        _check_expression(part)

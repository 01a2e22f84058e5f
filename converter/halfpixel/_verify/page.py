"""A verification as one HTML page, which needs no network and no script."""

import html
from collections.abc import Mapping
from importlib import resources
from pathlib import Path

from halfpixel._files import replacing
from halfpixel._report import printable
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._shapes import shape_text
from halfpixel._verify.figures import pictures, strip_plot
from halfpixel._verify.results import OpCheck, OutputCheck, Verdict, Verification

_TITLES = {
    Verdict.MATCH: "The models match",
    Verdict.DIFFER: "The models differ",
    Verdict.UNVERIFIED: "Unverified",
}
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_LEGEND = (
    '<h3>Where each side samples</h3><p class="legend faint">The centre of each output pixel\'s weights: '
    '<b class="source">&#9675; source</b>, <b class="model">&#9670; converted</b>. '
    "Shading shows the source's weights.</p>"
)


def write_page(path: Path, result: Verification, source: str, model: str) -> None:
    """`source` and `model` name the two sides."""
    style = resources.files(__package__).joinpath("page.css").read_text("utf-8")
    title = _TITLES[result.verdict]
    # The first fault is open, or else the first op.
    opened = result.first_divergence or next(
        (check for check in result.outputs if check.verdict is Verdict.DIFFER),
        next(iter((*result.ops, *result.outputs)), None),
    )
    sections = "".join(
        f"<h2>{heading}</h2>" + "".join(_card(check, check is opened) for check in checks)
        for heading, checks in (
            ("Each image op, run alone", result.ops),
            ("Outputs, end to end", result.outputs),
        )
        if checks
    )
    page = (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"<title>{title}: {_text(model)}</title><style>{style}</style></head><body>"
        f'<header class="{result.verdict}"><h1>{title}</h1>{_summary(result, source, model)}</header>'
        f"<main>{sections}</main></body></html>"
    )
    with replacing(path) as file:
        file.write(page.encode())


def _summary(result: Verification, source: str, model: str) -> str:
    lead = _sentence(result.cause) if result.cause else result.headline
    also = [_sentence(result.failure)] if result.failure and result.first_divergence else []
    compared = f", on {result.inputs}" if result.inputs else ""
    return (
        "".join(f"<p>{_text(line)}</p>" for line in (lead, *also))
        + f'<p class="faint"><code>{_text(model)}</code> against <code>{_text(source)}</code> '
        + f"in {_text(result.against + compared)}.</p>"
        + "".join(
            f'<p class="faint">{_text(note)}</p>' for note in (*result.notes, result.smallest_fault) if note
        )
    )


def _card(check: OutputCheck, is_open: bool) -> str:
    is_op = isinstance(check, OpCheck)
    shown = pictures(*check.arrays, check.tolerance or 0, channels_last=is_op) if check.arrays else ""
    body = _op_body(check, shown) if isinstance(check, OpCheck) else shown or _shapes(check)
    return (
        f'<details class="{check.verdict}"{" open" * is_open}><summary>'
        f'<span class="badge">{check.verdict}</span><b><code>{_text(check.name)}</code></b> '
        f'<span class="faint">{_text(check.finding)}</span></summary>'
        f"<div>{body}</div></details>"
    )


def _op_body(check: OpCheck, shown: str) -> str:
    op, node = check.source, check.node
    given = {"input": f"{check.input_dtype} {shape_text(check.input_shape)}"}
    if isinstance(op.spec, ResizeSpec):
        given["rule"] = op.spec.describe()
    source = _settings(f"Source: {op.framework} {op.op_type}", {**op.settings, **given})
    model = _settings(f"Converted: {node.op_type}", {**node.attributes, "node": node.name}) if node else ""
    cause = f'<p class="cause">{_text(_sentence(check.cause))}</p>' if check.cause else ""
    plots = (
        f'{_LEGEND}<div class="plots">{"".join(map(strip_plot, check.strips))}</div>' if check.strips else ""
    )
    return f'{cause}<div class="sides">{source}{model}</div>{shown}{plots}'


def _settings(heading: str, values: Mapping[str, object]) -> str:
    rows = "".join(f"<dt>{_text(key)}</dt><dd>{_text(value)}</dd>" for key, value in values.items())
    return f"<div><h3>{_text(heading)}</h3><dl>{rows}</dl></div>"


def _shapes(check: OutputCheck) -> str:
    dims = zip(("Source", "Converted"), check.arrays or (), strict=False)
    cards = (
        _settings(name, {"dtype": array.dtype, "shape": shape_text(array.shape)}) for name, array in dims
    )
    return f'<div class="sides">{"".join(cards)}</div>'


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def _text(value: object) -> str:
    return html.escape(printable(str(value)))

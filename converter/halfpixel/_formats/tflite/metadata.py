"""What a .tflite file says of itself, as ONNX metadata entries."""

import base64
import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain

from halfpixel._formats.tflite.model import About, Subgraph
from halfpixel._formats.tflite.signature import signature_names
from halfpixel._formats.tflite.task_metadata import task_metadata
from halfpixel._limits import MAX_METADATA_BYTES


def metadata_entries(data: bytes, about: About, graph: Subgraph) -> dict[str, str]:
    entries = {"tflite.description": about.description} if about.description else {}
    input_names, output_names = signature_names(graph)
    if about.signature is not None:
        signature = {
            "key": about.signature,
            "inputs": _renamed(graph.input_aliases, graph.inputs, input_names),
            "outputs": _renamed(about.output_aliases, graph.outputs, output_names),
        }
        entries["tflite.signature"] = json.dumps(signature)
    # Entries may share one buffer, and a packed file may expand without end.
    room = MAX_METADATA_BYTES
    buffers = (("metadata", name, content) for name, content in about.buffers.items())
    for kind, name, content in chain(buffers, _packed_files(data)):
        if len(content) <= room:
            room -= len(content)
            entries.update([_entry(kind, name, bytes(content))])
    normalization, files = task_metadata(
        bytes(about.buffers.get("TFLITE_METADATA", b"")), input_names, output_names
    )
    texts = {name: entries.get(f"tflite.file.{file}") for name, file in files.items()}
    labels = {name: text.removeprefix("\ufeff").splitlines() for name, text in texts.items() if text}
    stated = {"tflite.normalization": normalization, "tflite.labels": labels}
    return entries | {key: json.dumps(value) for key, value in stated.items() if value}


def with_packed_files(model: bytes, original: bytes) -> bytes:
    if not (files := list(_packed_files(original))):
        return model
    whole = io.BytesIO(model)
    with zipfile.ZipFile(whole, "a") as archive:
        for _, name, content in files:
            archive.writestr(zipfile.ZipInfo(name), content)
    return whole.getvalue()


def _renamed(aliases: Mapping[str, int], tensors: tuple[int, ...], names: list[str]) -> dict[str, str]:
    return {alias: names[tensors.index(index)] for alias, index in aliases.items() if index in tensors}


def _packed_files(data: bytes) -> Iterator[tuple[str, str, bytes]]:
    """Label lists and the like, which the metadata writer appends as a zip archive."""
    room = MAX_METADATA_BYTES
    # LiteRT runs a model whatever follows it, and zipfile's errors share no narrower base.
    with suppress(Exception), zipfile.ZipFile(io.BytesIO(data)) as archive:
        for member in archive.infolist():
            # Only these methods stop at the size that is asked for.
            if (
                member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
                and member.file_size <= room
            ):
                room -= member.file_size
                with archive.open(member) as file:
                    yield "file", member.filename, file.read(member.file_size)


def _entry(kind: str, name: str, content: bytes) -> tuple[str, str]:
    """ONNX's entries hold text. The converter pads its version numbers with zeros."""
    with suppress(UnicodeDecodeError):
        text = content.rstrip(b"\0").decode()
        if "".join(text.removeprefix("\ufeff").split()).isprintable() and (text or not content):
            return f"tflite.{kind}.{name}", text
    return f"tflite.{kind}_base64.{name}", base64.b64encode(content).decode()

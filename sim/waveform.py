"""A simulator's VCD file, made readable: a signal for each feature and output, and no words of a memory."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from ..spec.chain import Reference
from ..spec.formats import InputFormat, OutputFormat
from ..spec.packing import Packing

_END = "$enddefinitions $end\n"
_MEMORY_WORD = re.compile(r"\\.*\[\d+\]")  # as Amaranth names one


class _Variable(NamedTuple):
    depth: int
    code: str
    """What stands for it in the file's body."""
    name: str


class _Slice(NamedTuple):
    field: InputFormat | OutputFormat
    lsb: int
    code: str

    def changes(self, word: int) -> str:
        bits = word >> self.lsb & (1 << self.field.bits) - 1
        number = bits - (self.field.signed * (bits >> self.field.bits - 1) << self.field.bits)
        value = number * 2.0**-self.field.frac + (self.field.offset or 0.0)
        return f"b{bits:b} {self.code}\nr{value!r} {self.code}r\n"


def name_signals(path: Path, reference: Reference) -> None:
    """Adds the scopes `inputs` and `outputs`. For each field they have its code, and its value as a real."""
    with path.open(encoding="utf-8") as source, tempfile.TemporaryFile("w+", encoding="utf-8") as copy:
        header = list(takewhile(_END.__ne__, source))
        variables = dict(_variables(header))
        dropped = {line: one.code for line, one in variables.items() if _MEMORY_WORD.fullmatch(one.name)}
        copy.writelines(line for number, line in enumerate(header) if number not in dropped)
        watched: dict[str, list[_Slice]] = {code: [] for code in dropped.values()}
        for scope, ports, fields in (
            ("inputs", ("s_axis_tdata", "i__payload"), reference.inputs),
            ("outputs", ("m_axis_tdata", "o__payload"), reference.outputs),
        ):
            places = [(field, lsb) for field, lsb in Packing(fields).places if field.bits]
            slices = [_Slice(field, lsb, f"{scope}{lsb}") for field, lsb in places]
            found = [one for port in ports for one in variables.values() if one.name == port]
            if slices and found:
                watched.setdefault(min(found, key=lambda one: one.depth).code, []).extend(slices)
                copy.writelines(_declarations(scope, slices))
        copy.write(_END)
        for line in source:
            value, _, code = line.rstrip("\n").partition(" ") if line[0] == "b" else (line[0], "", line[1:-1])
            if line[0] in "#$" or code not in watched:
                copy.write(line)
            elif watched[code]:
                copy.writelines([line, *(one.changes(int(value.lstrip("b"), 2)) for one in watched[code])])
        copy.seek(0)
        with path.open("w", encoding="utf-8") as target:
            shutil.copyfileobj(copy, target)


def _variables(header: Sequence[str]) -> Iterator[tuple[int, _Variable]]:
    """Yields each variable, after the number of its line."""
    depth = 0
    for number, line in enumerate(header):
        depth += line.startswith("$scope") - line.startswith("$upscope")
        if line.startswith("$var"):
            yield number, _Variable(depth, *line.split()[3:5])


def _declarations(scope: str, slices: Sequence[_Slice]) -> Iterator[str]:
    yield f"$scope module {scope} $end\n"
    taken: set[str] = set()
    for one in slices:
        name = re.sub(r"\W+", "_", one.field.name, flags=re.ASCII)
        while {name, f"{name}_value"} & taken:
            name += f"_{one.lsb}"
        taken |= {name, f"{name}_value"}
        yield f"$var wire {one.field.bits} {one.code} {name} $end\n"
        yield f"$var real 64 {one.code}r {name}_value $end\n"
    yield "$upscope $end\n"

"""Simulates tally.v around an exported core, in Icarus Verilog. It needs core.v and core.json, not gatemint.

gatemint run -o gatemint-out --board none
python examples/verilog/run.py gatemint-out  3.6,8.7,-2.8,-0.4  -1.4,-4.9,6.5,0.3
"""

import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path


def encode(fields: list[dict], values: list[float]) -> int:
    """The word for s_axis_tdata."""
    word = 0
    for field, value in zip(fields, values, strict=True):
        size = 1 << field["bits"]
        low = -(size // 2) if field["signed"] else 0
        code = math.floor((value - field["offset"]) * 2.0 ** field["frac"] + 0.5)
        word |= min(max(code, low), low + size - 1) % size << field["lsb"]
    return word


def decode(field: dict, word: int) -> float:
    """The value of one output in a word from m_axis_tdata."""
    size = 1 << field["bits"]
    code = (word >> field["lsb"]) % size
    code -= size if field["signed"] and code >= size // 2 else 0
    return code * 2.0 ** -field["frac"] + field.get("offset", 0)


def is_known(core: dict, values: list[float]) -> bool:
    """Whether a row keeps the limits that a table's host must check. A limit of None is no limit."""
    if any(map(math.isnan, values)):
        sys.exit("a value is not a number")
    if "unknown" not in core:
        return True
    limits = zip(core["unknown"]["low"], values, core["unknown"]["high"], strict=True)
    return all((low is None or low <= x) and (high is None or x <= high) for low, x, high in limits)


def simulate(folder: Path, core: dict, rows: list[list[float]]) -> tuple[list[int], list[int]]:
    """The core's output words, and the tally's count of each class."""
    if not rows:
        return [], [0] * len(core["classes"])
    outputs = {field["name"]: field for field in core["outputs"]}
    parameters = {
        "INPUT_BITS": core["input_bits"],
        "OUTPUT_BITS": core["output_bits"],
        "LABEL_BITS": outputs["label"]["bits"] if core["classes"] else 1,
        "UNKNOWN_LSB": outputs["unknown"]["lsb"] if "unknown" in outputs else core["output_bits"],
        "CLASSES": len(core["classes"]),
        "LATENCY": core["latency_cycles"],
        "SAMPLES": len(rows),
    }
    here = Path(__file__).resolve().parent
    sources = [here / "bench.v", here / "tally.v", folder.resolve() / "core.v"]
    with tempfile.TemporaryDirectory() as work:
        Path(work, "samples.hex").write_text("".join(f"{encode(core['inputs'], row):x}\n" for row in rows))
        settings = [f"-Pbench.{name}={value}" for name, value in parameters.items()]
        subprocess.run(["iverilog", "-o", "bench", *settings, *sources], cwd=work, check=True)
        log = subprocess.run(["vvp", "-n", "bench"], cwd=work, check=True, capture_output=True, text=True)
    lines = [line.split() for line in log.stdout.splitlines()]
    words, counts = ([int(line[1]) for line in lines if line[0] == kind] for kind in ("result", "count"))
    return words, counts


def print_counts(folder: Path, core: dict, rows: list[list[float]]) -> None:
    strange = [row for row in rows if not is_known(core, row)]
    words, counts = simulate(folder, core, [row for row in rows if is_known(core, row)])
    if strange and core["unknown"]["unless_alarm"]:  # a detector's alarm is never withheld
        counts[1] += simulate(folder, core, strange)[1][1]
    for name, count in zip(core["classes"], counts, strict=True):
        print(f"class {name}: {count}")
    if unknown := len(words) + len(strange) - sum(counts):
        print(f"unknown: {unknown}")


def print_values(folder: Path, core: dict, rows: list[list[float]]) -> None:
    value, *unknown = core["outputs"]
    # Behind a front end there are fewer results than rows, and the chip says which are unknown.
    for row, word in zip(rows, simulate(folder, core, rows)[0], strict=False):
        known = not decode(unknown[0], word) if unknown else is_known(core, row)
        print(f"value {decode(value, word)}" if known else "unknown")


def main(folder: Path, rows: list[list[float]]) -> None:
    core = json.loads((folder / "core.json").read_text(encoding="utf-8"))
    (print_counts if core["classes"] else print_values)(folder, core, rows)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), [[float(value) for value in row.split(",")] for row in sys.argv[2:]])

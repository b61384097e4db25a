"""One of several processes on a run folder. For each line `ACTION BITS SECONDS` it waits, acts, answers."""

import random
import sys
import time

from gatemint import flow
from gatemint.flow.store.contents import Run


def predict(folder, bits):
    return flow.predict(folder).outputs["probability"].sum()


def quantize(folder, bits):
    flow.quantize(folder, quantizing=flow.QuantizeOptions(bits=bits), strict=False)
    return "wrote"


def build(folder, bits):
    """Stands in for a build, which takes seconds: the bitstream is a copy of the model that it came from."""
    run = Run.open(folder)
    run.folder.write("build", "bitstream.bin", run.folder.read("fixed.json"))
    run.folder.commit()
    return "wrote"


if __name__ == "__main__":
    folder, jitter = sys.argv[1], random.Random(sys.argv[2])
    for line in sys.stdin:
        action, bits, spread = line.split()
        time.sleep(jitter.random() * float(spread))
        try:
            outcome = globals()[action](folder, int(bits))
        except flow.InputError as error:
            outcome = "refused" if "another command changed" in str(error) else repr(error)
        print(outcome, flush=True)

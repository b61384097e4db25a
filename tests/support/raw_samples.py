"""Made-up frames and windows, in the form in which a run folder gives its files to `compare`."""

import numpy as np
from gatemint.datasets.table import Table
from gatemint.features.examples import Origins, RawSamples
from gatemint.spec.chain import extract


def raw_samples_of(chain, samples):
    rows = np.arange(len(samples))
    table = Table(chain.front.names, extract(chain.front, samples).astype(float), chain.classes, None)
    return RawSamples(chain.front, table, Origins(("made",), rows * 0, rows), rows, samples.__getitem__)

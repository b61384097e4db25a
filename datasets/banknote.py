"""The UCI Banknote Authentication table (Volker Lohweg, DOI 10.24432/C55P57, CC BY 4.0)."""

import hashlib
import os
from pathlib import Path

import numpy as np

from ..common.arrays import Floats, Ints
from ..common.errors import InputError
from .table import Table

FILE_NAME = "data_banknote_authentication.txt"
URL = f"https://archive.ics.uci.edu/ml/machine-learning-databases/00267/{FILE_NAME}"
SHA256 = "d0539aaed2139ba7a587b3e34fb345ce503ff7d5d33dbf9912d8e195ce425cb9"
FEATURES = ("variance", "skewness", "curtosis", "entropy")  # as UCI spells them
CLASSES = ("0", "1")
LABEL_NAME = "class"
TIMEOUT_SECONDS = 5


def load_banknote() -> Table:
    """Returns the real table, from GATEMINT_DATA if that is set, or else downloaded once and cached."""
    folder = os.environ.get("GATEMINT_DATA")
    path = Path(folder).expanduser() / FILE_NAME if folder else _download()
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(
            f"cannot read {path}: {error.strerror}. Save {URL} there, or unset GATEMINT_DATA to download it"
        ) from error
    digest = hashlib.sha256(content).hexdigest()
    if digest != SHA256:
        raise InputError(
            f"{path} is not the UCI banknote table: its SHA-256 is {digest}, not {SHA256}. "
            f"Replace it with {URL}, or give its path in place of `banknote` to use it as it is"
        )
    cells = np.loadtxt(content.decode().splitlines(), delimiter=",")
    return banknote_table(cells[:, :-1], cells[:, -1].astype(np.int64), source="banknote")


def banknote_table(values: Floats, labels: Ints, *, source: str, synthetic: bool = False) -> Table:
    # UCI's file has no header and its copies name the columns in many ways, so position may match them too.
    return Table(
        FEATURES,
        values,
        CLASSES,
        labels,
        LABEL_NAME,
        source=source,
        named=False,
        synthetic=synthetic,
        columns=(*FEATURES, LABEL_NAME),
    )


def _download() -> Path:
    import pooch

    cache = Path(pooch.os_cache("gatemint"))
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
    try:
        return Path(pooch.retrieve(URL, f"sha256:{SHA256}", FILE_NAME, cache, downloader=downloader))
    except OSError as error:  # requests' errors are among these, and their own texts run to several lines
        cause: Exception = error
        response = getattr(error, "response", None)
        reason = (
            error.strerror or "no connection" if response is None else f"HTTP status {response.status_code}"
        )
    except ValueError as error:
        cause, reason = error, "what arrived has the wrong SHA-256"
    raise InputError(
        f"could not download the banknote table ({reason}). Save {URL} as {cache / FILE_NAME}, "
        "or set GATEMINT_DATA to a folder that holds it"
    ) from cause

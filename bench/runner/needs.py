"""The packages, programs and data that a case needs beyond gatemint itself.

Importing this module loads nothing of gatemint, because the loading benchmark times that import.
"""

import hashlib
import os
import re
import shutil
import subprocess
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path


@dataclass(frozen=True)
class Need(ABC):
    name: str

    @abstractmethod
    def version(self) -> str | None:
        """Returns text that changes whenever this is replaced by another, or None if it is missing."""

    @abstractmethod
    def problem(self) -> str | None:
        """Returns one line that says what to install or set, or None if this is ready for use."""


@dataclass(frozen=True)
class Package(Need):
    alternative: str | None = None
    """Another distribution that installs the same module."""

    def version(self) -> str | None:
        for name in filter(None, (self.name, self.alternative)):
            with suppress(metadata.PackageNotFoundError):
                return metadata.version(name)
        return None

    def problem(self) -> str | None:
        return None if self.version() else f"{self.name} is not installed: run `pip install -e '.[bench]'`"


@dataclass(frozen=True)
class Program(Need):
    install: str
    """The command that installs it."""
    least: str = ""
    """The oldest version that will do."""

    def version(self) -> str | None:
        found = self._found()
        return found if found and _numbers(found) >= _numbers(self.least) else None

    def problem(self) -> str | None:
        if self.version():
            return None
        wanted = f"{self.name} {self.least} or later" if self.least else self.name
        if found := self._found():
            return f"{wanted} must be first on PATH, but {found} is: run `{self.install}`"
        return f"{wanted} is not on PATH: run `{self.install}`"

    def _found(self) -> str | None:
        """Returns the version of the program that is first on PATH, or None if there is none that runs."""
        if not shutil.which(self.name):
            return None
        done = subprocess.run([self.name, "--version"], capture_output=True, text=True, check=False)
        found = re.search(r"\d+(\.\d+)+", done.stdout)
        return found[0] if found else None


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


@dataclass(frozen=True)
class Data(Need):
    """A file or a folder, named by its path within the folder in GATEMINT_DATA."""

    @property
    def path(self) -> Path:
        return Path(os.environ["GATEMINT_DATA"], self.name).expanduser().resolve()

    def version(self) -> str | None:
        if not os.environ.get("GATEMINT_DATA"):
            return None
        top, digest = self.path, hashlib.sha256()
        files = [path for path in (top, *sorted(top.rglob("*"))) if path.is_file()]
        for file in files:
            digest.update(f"{file.relative_to(top)}\0".encode() + file.read_bytes())
        return digest.hexdigest() if files else None

    def problem(self) -> str | None:
        if self.version():
            return None
        if not os.environ.get("GATEMINT_DATA"):
            return "GATEMINT_DATA is not set: set it to the folder that holds tables/, images/ and signals/"
        return f"{self.path} is missing: put it there, or set GATEMINT_DATA to a folder with {self.name}"


@dataclass(frozen=True)
class Banknote(Need):
    """The banknote table, which gatemint takes from GATEMINT_DATA or else downloads."""

    name: str = "banknote"

    def version(self) -> str:
        return "UCI's"  # gatemint refuses a file with any other hash

    def problem(self) -> str | None:
        from gatemint.train import InputError, load_banknote

        try:
            load_banknote()
        except InputError as error:
            return str(error)
        return None


ALKAID = Package("alkaid")
SCIKIT_LEARN = Package("scikit-learn")
COMPILER = Program("g++", "apt install g++")

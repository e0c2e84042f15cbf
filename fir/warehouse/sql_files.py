"""Load the files in sql/. Each starts with a comment that describes it."""

from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

# A wheel has sql/ inside the package; a checkout has it at the root.
_PACKAGE = Path(__file__).parents[1]
SQL_DIRECTORY = _PACKAGE / "_sql" if (_PACKAGE / "_sql").is_dir() else _PACKAGE.parent / "sql"
_FAILURE_MARKER = " Failure: "


@dataclass(frozen=True)
class Query:
    name: str
    text: str

    @property
    def description(self) -> str:
        return self._comment.partition(_FAILURE_MARKER)[0]

    @property
    def failure(self) -> str:
        """A check's failure message: the part of its comment after `Failure:`."""
        return self._comment.partition(_FAILURE_MARKER)[2]

    @property
    def _comment(self) -> str:
        lines = takewhile(lambda line: line.startswith("--"), self.text.splitlines())
        return " ".join(line.removeprefix("--").strip() for line in lines)


def load_queries(directory: str) -> list[Query]:
    """The queries in a directory of sql/ and its subdirectories, sorted by name."""
    files = sorted((SQL_DIRECTORY / directory).rglob("*.sql"), key=lambda file: file.name)
    return [Query(file.stem, file.read_text(encoding="utf-8")) for file in files]


def list_glossary_files() -> list[Path]:
    """The files of column comments: the shared one, then those of individual marts."""
    return [SQL_DIRECTORY / "columns.toml", *sorted((SQL_DIRECTORY / "marts").rglob("*.toml"))]

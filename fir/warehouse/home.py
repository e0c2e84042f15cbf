"""The paths in a home, the directory that stores all state."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self


@dataclass(frozen=True)
class Home:
    """The real data in `root` or, with `demo`, the simulated data in `root/demo`."""

    root: Path
    demo: bool = False

    def __post_init__(self) -> None:
        root = Path(self.root).expanduser().resolve()
        if root.name == "demo" and (root / "simulated").is_dir():  # `root` is the demo directory
            root = root.parent
            object.__setattr__(self, "demo", True)
        object.__setattr__(self, "root", root)

    @classmethod
    def for_source(cls, root: Path | str, source: str) -> Self:
        """The home that data from `source` is loaded into."""
        return cls(Path(root), demo=source == "demo")

    @classmethod
    def for_reading(cls, root: Path | str, demo: bool = False) -> Self:
        """The real data, or the demo if it is requested or is the only data in `root`."""
        real, simulated = cls(Path(root)), cls(Path(root), demo=True)
        has_only_demo = simulated.warehouse.exists() and not real.warehouse.exists()
        return simulated if demo or has_only_demo else real

    @property
    def directory(self) -> Path:
        return self.root / "demo" if self.demo else self.root

    @property
    def warehouse(self) -> Path:
        return self.directory / "warehouse.duckdb"

    @property
    def reports(self) -> Path:
        return self.directory / "reports"

    @property
    def downloads(self) -> Path:
        """The HTTP cache."""
        return self.directory / "downloads"

    @property
    def originals(self) -> Path:
        """Every source file that was ever loaded."""
        return self.directory / "originals"

    @property
    def simulated(self) -> Path:
        """The demo's source files."""
        return self.root / "demo" / "simulated"

    def get_original_path(self, name: str, sha256: str) -> Path:
        return self.originals / sha256[:16] / name

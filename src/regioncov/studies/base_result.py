"""The base class of the experiments' results: tables, a report, and saving them."""

import html
import os
from pathlib import Path
from typing import Any, ClassVar

from ..media.atomic_files import protect_inputs, replacing
from ..media.csv_writer import write_table

type Rows = list[dict[str, Any]]


class Results:
    KIND: ClassVar[str]
    """What the report is marked as, so that a later run may replace it."""
    TABLES: ClassVar[tuple[str, ...]]
    """The attributes that hold rows, and the names of their files."""

    def report(self) -> str:
        """The whole HTML page."""
        raise NotImplementedError

    def inputs(self) -> list[Path]:
        """The files that saving must not replace."""
        return []

    @classmethod
    def files_in(cls, folder: Path) -> list[Path]:
        return [folder / "report.html", *(folder / f"{name}.csv" for name in cls.TABLES)]

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write each table as CSV, and report.html, whose path is returned."""
        report, *tables = self.files_in(Path(folder))
        protect_inputs([report, *tables], self.inputs())
        # The report goes first, since it vouches for the tables, which carry no mark.
        with replacing(report) as partial:
            partial.write_text(self.report(), encoding="utf-8", errors="backslashreplace")
        for name, path in zip(self.TABLES, tables, strict=True):
            write_table(getattr(self, name), path)
        return report

    def _repr_html_(self) -> str:
        """For notebooks. The frame keeps the report's styles to itself."""
        page = html.escape(self.report())
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:44rem;border:0"></iframe>'

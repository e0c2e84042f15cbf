"""Write an exhibit in the format of its file extension."""

from pathlib import Path

from fir.errors import FirError
from fir.io.atomic import write_atomically
from fir.report.rendering import render_template
from fir.report.utilities.exhibit import figure_svg
from fir.report.utilities.exhibit.document import build_exhibit
from fir.report.utilities.selection import Selection


def write_exhibit(selection: Selection, path: Path) -> Path:
    extension = path.suffix.lower()
    if extension not in (".docx", ".html", ".htm"):
        raise FirError(f"The exhibit's file name must end in .docx or .html, but is '{path}'.")
    document = build_exhibit(selection)
    if extension == ".docx":
        from fir.report.utilities.exhibit.word_document import render_docx

        content = render_docx(document)
    else:
        helpers = {
            "render_svg": figure_svg.render_svg,
            "describe_legend": figure_svg.describe_legend,
        }
        content = render_template("exhibit.html", document=document, **helpers).encode()
    try:
        write_atomically(path, content)
    except OSError as error:
        raise FirError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error
    return path

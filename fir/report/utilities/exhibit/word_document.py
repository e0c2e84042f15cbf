"""Render an exhibit as a Word file, with named styles that a user's template can override."""

import re
from datetime import UTC, datetime
from io import BytesIO
from typing import Any

import docx
import vl_convert
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Pt, RGBColor

from fir.charts.theme import LABEL_COLOR, ORANGE, TEXT_COLOR
from fir.report.rendering import render_template
from fir.report.utilities.exhibit import figure_svg
from fir.report.utilities.exhibit.document import Document, Heading, NumberedFigure, NumberedTable

MARGIN_INCHES = 0.9
TEXT_INCHES = 8.5 - 2 * MARGIN_INCHES
TWIPS_PER_INCH = 1440
# A table's columns are as wide as their longest text, in characters.
LINE_CHARACTERS, WRAP_AT, BOLD_WIDTH = 118, 38, 1.3
# Each style's font size, spacing before and after in points, color, and boldness.
STYLES = {
    "Normal": (9.5, 0, 4, TEXT_COLOR, False),
    "Title": (15, 0, 4, TEXT_COLOR, True),
    "Heading 1": (13, 10, 4, TEXT_COLOR, True),
    "Heading 2": (10, 5, 1, TEXT_COLOR, True),
    "Caption": (9, 8, 3, TEXT_COLOR, True),
    "Footer": (8, 0, 0, LABEL_COLOR, False),
    "Note": (7.5, 2, 4, LABEL_COLOR, False),
    "Method": (9, 0, 4, TEXT_COLOR, False),
    "Warning": (9.5, 2, 4, ORANGE, True),
    "Code": (8.5, 2, 6, TEXT_COLOR, False),
    "Cell": (8, 1, 1, TEXT_COLOR, False),
}
_WORD_STYLES = {
    "facts": "Method",
    "note": "Note",
    "method": "Method",
    "warning": "Warning",
    "code": "Code",
}
_INVALID_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def render_docx(document: Document) -> bytes:
    word = docx.Document()
    _configure_document(word, document)
    _add_paragraph(word, "Title", document.title)
    for item in document.items:
        if isinstance(item, Heading):
            heading = _add_paragraph(word, f"Heading {item.level}", item.text)
            heading.paragraph_format.page_break_before = item.on_new_page
        elif isinstance(item, NumberedTable):
            _add_table(word, item)
        elif isinstance(item, NumberedFigure):
            _add_figure(word, item)
        else:
            _add_paragraph(word, _WORD_STYLES.get(item.style, "Normal"), item.text, item.lead)
    content = BytesIO()
    word.save(content)
    return content.getvalue()


def _configure_document(word: Any, document: Document) -> None:
    for name, (size, before, after, color, is_bold) in STYLES.items():
        if name not in word.styles:
            word.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = word.styles["Normal"]
        style = word.styles[name]
        for theme_font in style.element.xpath("w:rPr/w:rFonts | w:pPr/w:pBdr"):
            theme_font.getparent().remove(theme_font)
        style.font.name = "Courier New" if name == "Code" else "Arial"
        style.font.size, style.font.bold = Pt(size), is_bold
        style.font.color.rgb = RGBColor.from_string(color[1:])
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1
    word.styles["Caption"].paragraph_format.keep_with_next = True
    [page] = word.sections
    page.left_margin = page.right_margin = Inches(MARGIN_INCHES)
    page.top_margin = page.bottom_margin = Inches(0.8)
    footer = page.footer.paragraphs[0]
    text = " \N{MIDDLE DOT} ".join([document.title, document.footer, "Page "])
    footer.text = _INVALID_XML.sub(" ", text)
    field = f'<w:fldSimple {nsdecls("w")} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'
    footer._p.append(parse_xml(field))
    metadata = word.core_properties
    metadata.title, metadata.author = _INVALID_XML.sub(" ", document.title)[:255], ""
    metadata.comments, metadata.created = document.footer, datetime.now(UTC)
    metadata.modified = metadata.created


def _add_paragraph(word: Any, style: str, text: str, lead: str = "") -> Any:
    paragraph = word.add_paragraph()
    paragraph._p.style = style.replace(" ", "")  # by id: a lookup by name takes 2 ms
    if lead:
        paragraph.add_run(_INVALID_XML.sub(" ", f"{lead} ")).bold = True
    paragraph.add_run(_INVALID_XML.sub(" ", text.replace("`", "")))
    return paragraph


def _add_table(word: Any, item: NumberedTable) -> None:
    """Render the table from an XML template, since python-docx takes 1 ms per cell."""
    columns, rows = item.table.columns, list(item.table.format_rows())
    lengths = [
        (3 if column.format == "text" else 1.5)
        + max(
            *(BOLD_WIDTH * len(part) for part in column.label.split()),
            *(min(len(row[index]), WRAP_AT) for row in rows),
        )
        for index, column in enumerate(columns)
    ]
    widths = [round(TEXT_INCHES * TWIPS_PER_INCH * n / sum(lengths)) for n in lengths]
    xml = render_template(
        "exhibit_table.xml",
        namespace=nsdecls("w"),
        columns=columns,
        rows=rows,
        widths=widths,
        is_dense=sum(lengths) > LINE_CHARACTERS,
    )
    caption = _add_paragraph(word, "Caption", f"{item.label}. {item.table.title}")
    caption._p.addnext(parse_xml(_INVALID_XML.sub(" ", xml)))
    _add_paragraph(word, "Note", item.source)


def _add_figure(word: Any, item: NumberedFigure) -> None:
    _add_paragraph(word, "Caption", f"{item.label}. {item.figure.title}")
    paragraph = _add_paragraph(word, "Normal", "")
    paragraph.paragraph_format.keep_with_next = True
    image = vl_convert.svg_to_png(figure_svg.render_svg(item.figure), scale=2.5)
    width = Inches(TEXT_INCHES * len(item.figure.panels) / 3)
    picture = paragraph.add_run().add_picture(BytesIO(image), width=width)
    picture._inline.docPr.set("descr", item.figure.title)
    _add_paragraph(word, "Note", f"{figure_svg.describe_legend(item.figure)} {item.source}")

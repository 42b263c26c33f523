"""A plain PDF, uncompressed so that its bytes are the same on every machine."""

import textwrap

COLUMNS = 80
LINES_A_PAGE = 48


def write_pdf(text: str, footer: str) -> bytes:
    """A paragraph a line of `text`, wrapped over pages that each end with the footer and their number."""
    lines = [line for paragraph in text.splitlines() for line in [*textwrap.wrap(paragraph, COLUMNS), ""]]
    pages = [lines[start : start + LINES_A_PAGE] for start in range(0, len(lines) - 1, LINES_A_PAGE)]
    children = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{children}]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Courier/Encoding/WinAnsiEncoding>>",
    ]
    for number, page in enumerate(pages, start=1):
        drawn = [_line(line, 10, 780 - 14 * row) for row, line in enumerate(page) if line]
        stream = "\n".join([*drawn, _line(f"{footer} - Pagina {number} di {len(pages)}", 8, 45)])
        objects += [
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        ]
    file, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, start=1):
        table += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(file)}\n%%EOF\n"
    return (file + table + trailer).encode("cp1252", "replace")


def _line(text: str, size: int, height: int) -> str:
    escaped = text.replace("\\", "\\\\").replace("(", "\\(").replace(")", "\\)")
    return f"BT /F {size} Tf 57 {height} Td ({escaped}) Tj ET"

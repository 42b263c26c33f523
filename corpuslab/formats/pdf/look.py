import io
from typing import Any


def tables(data: bytes, pages: Any = None) -> list:
    import pandas as pd
    import pdfplumber

    with pdfplumber.open(io.BytesIO(data), pages=pages) as pdf:
        return [pd.DataFrame(rows) for page in pdf.pages for rows in page.extract_tables()]


def page_picture(data: bytes, page: int = 1) -> Any:
    import pdfplumber

    with pdfplumber.open(io.BytesIO(data)) as pdf:
        return pdf.pages[page - 1].to_image().original

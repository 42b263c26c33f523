"""A report with its lists and texts in one page, since JupyterLab refuses links from one file to another."""

import re
from pathlib import Path

PAGES = ("report", "lists", "texts")
# One page shows at a time: the one that the address's fragment lies in.
STYLE = """
#lists:not(:has(:target)), #texts:not(:has(:target)), #lists > nav, #texts > nav,
body:has(#lists :target, #texts :target) > #report { display: none; }
a:not([href]) { color: inherit; }
"""


def as_one_page(folder: Path) -> str:
    """Joins the pages that `write_report` wrote. Links to its other files become plain text."""
    styles, bodies, head = [], [], ""
    for name in PAGES:
        page = (folder / f"{name}.html").read_text("utf-8")
        top, style, body = re.split(
            "<style>|</style>.*?<body>", page.rpartition("</body>")[0], flags=re.DOTALL
        )
        head = head or top
        styles.append(style if name == "report" else f"#{name} {{ {style} }}")
        bodies.append(f'<div id="{name}">{body}</div>')
    # Every quotation mark of the texts is escaped, so these match only our own links.
    whole = re.sub(r'href="(?:lists|texts)\.html#', 'href="#', "".join(bodies))
    whole = re.sub(r' href="(?!#|https?:)[^"]*"', "", whole.replace('href="report.html"', 'href="#report"'))
    return f"{head}<style>{''.join(styles)}{STYLE}</style></head><body>{whole}</body></html>"

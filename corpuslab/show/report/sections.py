"""A report's sections as blocks: what an executed notebook shows, and the manifest."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from corpuslab.show.report.results import Block
from corpuslab.show.report.trail import WEB_ADDRESS

MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")
GUIDE = "guide"  # the tag of a cell that speaks to the notebook's user, not to the report's reader


def heading(text: str, level: int = 1, variant: str = "") -> Block:
    return {"kind": "heading", "level": level, "text": f"{text} ({variant})" if variant else text}


def facts(pairs: Mapping[str, str], fold: str = "") -> Block:
    """With `fold`, the page shows just those words until they are clicked, and the PDF has nothing."""
    cut = [[name, text if len(text) < 1000 else f"{text[:1000]}…"] for name, text in pairs.items()]
    return {"kind": "facts", "pairs": cut, "fold": fold}


def _tree(node: SyntaxTreeNode) -> dict[str, Any]:
    return {
        "type": node.type,
        "text": node.content if node.token else node.attrs.get("href", ""),
        "children": list(map(_tree, node.children)),
    }


def _web_links_only(tokens: list[Token]) -> Iterator[Token]:
    """Other links, and pictures, point to files that a reader lacks. Their words stay."""
    is_kept = True
    for token in tokens:
        if token.type == "link_open":
            is_kept = bool(WEB_ADDRESS.fullmatch(str(token.attrs["href"])))
        if token.type == "image":
            yield Token("text", "", 0, content=token.content)
        elif is_kept or token.type not in ("link_open", "link_close"):
            yield token.copy(children=token.children and list(_web_links_only(token.children)))


def prose(source: str, variant: str = "") -> Iterator[Block]:
    for node in SyntaxTreeNode(list(_web_links_only(MARKDOWN.parse(source)))).children:
        if node.type == "heading":
            text = "".join(leaf.content for leaf in node.children[0].walk() if not leaf.children)
            yield heading(text, int(node.tag[1]), variant if node.tag == "h1" else "")
        else:
            html = MARKDOWN.renderer.render(node.to_tokens(), MARKDOWN.options, {})
            yield {"kind": "prose", "html": html, "tree": _tree(node)}


def notebook_blocks(notebook: Any, variant: str) -> Iterator[Block]:
    """A figure or table that was saved has its notebook's `note` on it."""
    for cell in notebook.cells:
        if GUIDE in cell.metadata.get("tags", []):
            continue
        if cell.cell_type == "markdown":
            yield from prose(cell.source, variant)
        printed = ""
        outputs: list[Any] = [*cell.get("outputs", []), {"output_type": "end"}]
        for output in outputs:
            if output["output_type"] == "stream":
                printed += output["text"] if output["name"] == "stdout" else ""
                continue
            yield from ({"kind": "said", "text": line} for line in printed.splitlines() if line.strip())
            printed = ""
            if block := _output(output.get("data", {}), output.get("metadata", {}).get("corpuslab", {})):
                yield block


def _output(data: Mapping[str, Any], note: Mapping[str, Any]) -> Block | None:
    """Widgets need a kernel, so a report leaves them out."""
    about = {
        "caption": note.get("caption", ""),
        **({"note": note, "total": note["rows"]} if "name" in note else {}),
    }
    if "shown" in note:
        return {"kind": "table", **about}
    if "image/png" in data:
        return {"kind": "figure", "png": re.sub(r"\s", "", data["image/png"]), **about}
    if note or any("widget" in kind for kind in data) or not (text := data.get("text/plain")):
        return None
    return None if re.fullmatch(r"<.*>", text) else {"kind": "verbatim", "text": text}


def manifest_blocks(manifest: Mapping[str, Any]) -> Iterator[Block]:
    yield heading("How to check this report")
    yield from prose(
        "`corpuslab verify` reruns the analyses and compares every table. `manifest.json`, beside this "
        "report, has the parameters, the versions and each table's checksum in full."
    )
    parameters: dict[str, list[Any]] = {}
    for step in manifest["notebooks"]:
        for name, value in step["parameters"].items():
            if value not in parameters.setdefault(name, []):
                parameters[name].append(value)
    shown = {
        name: " or ".join(
            one if isinstance(one, str) else json.dumps(one, ensure_ascii=False) for one in values
        )
        for name, values in parameters.items()
        if any(value not in (None, {}, []) for value in values)
    }
    corpora = manifest["corpora"].values()
    yield facts(
        {
            "notebooks": ", ".join(dict.fromkeys(step["notebook"] for step in manifest["notebooks"])),
            **{name: said for name, said in shown.items() if name in manifest["params"]},
            **{name: model for corpus in corpora for name, model in corpus["models"].items()},
            "corpus's fingerprint": ", ".join(corpus["fingerprint"] for corpus in corpora),
            **{name: manifest["versions"][name] for name in ("corpuslab", "python")},
        }
    )
    yield facts(shown, "Every parameter")
    yield facts(manifest["versions"], "Every library's version")
    hashes = {name: sha[:32] for step in manifest["notebooks"] for name, sha in step["tables"].items()}
    yield facts(hashes, "The tables' SHA-256")

#let report = json("report.json")
#set document(title: report.title)
#set page(paper: "a4", margin: 2.3cm, numbering: "1")
#set text(size: 10.5pt, lang: "en")
#set smartquote(enabled: false)
#show heading.where(level: 1): set heading(numbering: "1.")
#show heading: set block(above: 1.6em, below: 0.8em)

// Long runs without a space, such as URLs and hashes, may break anywhere.
#let breakable(value) = value.replace(regex("\S{27,}"), run => run.text.clusters().join("\u{200b}"))

#let prose(node) = {
  let parts = node.children.map(prose)
  let inner = parts.join()
  if node.type == "text" { node.text }
  else if node.type == "softbreak" { " " }
  else if node.type == "hardbreak" { linebreak() }
  else if node.type == "code_inline" { raw(node.text) }
  else if node.type in ("fence", "code_block") { raw(node.text, block: true) }
  else if node.type == "em" { emph(inner) }
  else if node.type == "strong" { strong(inner) }
  else if node.type == "paragraph" { par(inner) }
  else if node.type == "bullet_list" { list(..parts) }
  else if node.type == "ordered_list" { enum(..parts) }
  else if node.type == "table" {
    let rows = node.children.map(part => part.children).join()
    table(columns: rows.at(0).children.len(), stroke: 0.3pt, ..rows.map(row => row.children.map(prose)).join())
  }
  else { inner }
}

#let caption(item, kind, more) = if item.caption != "" {
  set text(size: 9.5pt)
  [*#kind #item.number.* #item.caption #more]
  if item.at("name", default: "") != "" { text(fill: luma(110))[ (#item.name\.csv)] }
}

#let data(shown) = {
  let count = shown.columns.len()
  set text(size: if count > 9 { 7pt } else if count > 6 { 8pt } else { 9pt }, hyphenate: false)
  // Short columns keep their width, and the long ones share what is left by their length.
  let lengths = range(count).map(x => calc.max(0, ..shown.cells.map(row => row.at(x).clusters().len())))
  let flexible = lengths.map(length => lengths.sum() > 75 and length > 26)
  let cell(value, x) = table.cell(breakable: false, if flexible.at(x) {
    breakable(value).replace(regex("[^\s\u{200b}]{14,}"), run => run.text.replace(regex("[./_]"), mark => mark.text + "\u{200b}"))
  } else { value })
  table(
    columns: lengths.zip(flexible).map(((length, flex)) => if flex { calc.sqrt(length + 20) * 1fr } else { auto }),
    stroke: none, inset: (x: 4pt, y: 3pt),
    align: (x, y) => if shown.right.at(x) { right } else { left },
    table.hline(stroke: 0.7pt),
    table.header(..shown.columns.map(strong), table.hline(stroke: 0.4pt)),
    ..shown.cells.map(row => row.enumerate().map(((x, value)) => cell(value, x))).flatten(),
    table.hline(stroke: 0.7pt),
  )
}

#text(size: 21pt, weight: "bold", report.title)

#text(fill: luma(110))[Made with corpuslab on #report.made]
#outline(title: none, depth: 1)

#for item in report.blocks {
  if item.kind == "heading" { heading(level: item.level, item.text) }
  else if item.kind == "prose" { prose(item.tree) }
  else if item.kind == "said" { par(breakable(item.text)) }
  else if item.kind == "verbatim" { raw(item.text, block: true) }
  else if item.kind == "facts" {
    set text(size: 9.5pt)
    grid(columns: (auto, 1fr), column-gutter: 1.2em, row-gutter: 0.6em,
      ..item.pairs.map(((name, value)) => (text(fill: luma(90), name), breakable(value))).flatten())
  }
  else if item.kind == "figure" {
    block(breakable: false, above: 1.4em, below: 1.4em, { align(center, image(item.png, width: 94%)); caption(item, "Figure", none) })
  }
  else if item.kind == "table" {
    block(breakable: item.shown.cells.flatten().join("", default: "").clusters().len() > 1800, above: 1.4em, below: 1.4em, {
      block(sticky: true, below: 0.6em, caption(item, "Table", item.remainder))
      if item.shown.cells.len() > 0 { data(item.shown) }
    })
  }
}

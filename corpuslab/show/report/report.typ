#let report = json("report.json")
#set document(title: report.title)
#set page(paper: "a4", margin: 2cm, numbering: "1")
#set text(size: 10pt, lang: "en")
#set smartquote(enabled: false)
#show heading.where(level: 1): set heading(numbering: "1.")
#show heading: set block(above: 1.4em, below: 0.7em)
#show link: set text(fill: rgb("#0067a1"))

// A long run without a space, such as a URL, may break after a mark, or else every so often.
#let pieces(value) = value.replace(regex("\S{19,}"), run => run.text
  .replace(regex("[./_?&=-]"), mark => mark.text + "\u{200b}")
  .replace(regex("[^\u{200b}]{25,}"), long => long.text.clusters().chunks(12).map(array.join).join("\u{200b}")))
#let aside(body) = text(size: 0.88em, fill: luma(100), body)

#let prose(node) = {
  let parts = node.children.map(prose)
  let inner = parts.join()
  if node.type == "text" { pieces(node.text) }
  else if node.type == "softbreak" { " " }
  else if node.type == "hardbreak" { linebreak() }
  else if node.type == "code_inline" { raw(pieces(node.text)) }
  else if node.type in ("fence", "code_block") { raw(pieces(node.text), block: true) }
  else if node.type == "em" { emph(inner) }
  else if node.type == "strong" { strong(inner) }
  else if node.type == "link" { link(node.text, inner) }
  else if node.type == "paragraph" { par(inner) }
  else if node.type == "bullet_list" { list(..parts) }
  else if node.type == "ordered_list" { enum(..parts) }
  else if node.type == "table" {
    let rows = node.children.map(part => part.children).join()
    table(columns: rows.at(0).children.len(), stroke: 0.3pt, ..rows.map(row => row.children.map(prose)).join())
  }
  else { inner }
}

#let anchor(kind, number) = label(kind + "-" + str(number))
#let titled(kind, number) = (figure: "Figure", table: "Table", heading: "Section").at(kind) + "\u{a0}" + str(number)

#let caption(item, more) = if "number" in item {
  set text(size: 9pt)
  [#metadata(none)#anchor(item.kind, item.number)*#titled(item.kind, item.number).* #pieces(item.caption) #more]
  if "file" in item { aside[ #link(item.href, pieces(item.file.split("/").last()))] }
}

// A cell's words, to be measured, and what it shows.
#let cell(value, part) = if "document" in value {
  let (title, url, is-link) = report.documents.at(part).at(value.document)
  let address = if url != none { pieces(url.clusters().slice(0, calc.min(url.clusters().len(), 200)).join()) }
  let below = if url != none { linebreak() + aside(if is-link { link(url, address) } else { address }) }
  (words: pieces(title) + " " + address, body: pieces(title) + below)
} else {
  let words = pieces(value.text)
  (words: words, body: if value.href != none and "://" in value.href { link(value.href, words) } else { words })
}

// A column is never narrower than its longest word. Those that do not fit go into a second table.
#let fitted(columns, room) = {
  let (least, most) = (columns.map(one => one.least).sum(), columns.map(one => one.most).sum())
  if least > room and columns.len() > 2 {
    let half = calc.ceil(columns.len() / 2)
    return fitted(columns.slice(0, half), room) + fitted((columns.first(), ..columns.slice(half)), room)
  }
  let wishes = columns.map(one => calc.sqrt((one.most - one.least).pt()))
  let widths = columns.map(one => one.most)
  if most > room {
    widths = columns.map(one => one.least * calc.min(1, room / least))
    for _ in range(3) { // what one column does not need goes to the others
      let open = range(columns.len()).filter(x => widths.at(x) < columns.at(x).most)
      let spare = (room - widths.sum()) / open.map(x => wishes.at(x)).sum(default: 1e-9)
      for x in open { widths.at(x) = calc.min(columns.at(x).most, widths.at(x) + spare * wishes.at(x)) }
    }
  }
  let (head, ..body) = range(columns.first().cells.len()).map(y => columns.map(one => one.cells.at(y).body))
  table(
    columns: widths, stroke: none, inset: (x: 3.5pt, y: 2.6pt),
    align: (x, y) => if columns.at(x).right { right } else { left },
    table.hline(stroke: 0.7pt),
    table.header(..head, table.hline(stroke: 0.4pt)),
    ..body.flatten().map(table.cell.with(breakable: false)),
    table.hline(stroke: 0.7pt),
  )
}

#let data(shown, rows) = {
  set text(size: if shown.width > 90 { 7.5pt } else { 8.5pt }, hyphenate: false)
  layout(page => fitted(shown.columns.enumerate().map(((x, name)) => {
    let cells = ((words: pieces(name), body: strong(pieces(name))), ..rows.map(row => cell(row.at(x), shown.part)))
    let words = cells.map(one => one.words.split(regex("[ \u{200b}]"))).flatten().dedup()
    let longest = words.sorted(key: word => -word.clusters().len()).slice(0, calc.min(words.len(), 6))
    let least = calc.max(..longest.map(word => measure(strong(word)).width)) + 7.5pt
    let most = calc.max(least, ..cells.map(one => measure(one.body).width + 7.5pt))
    (cells: cells, right: shown.right.at(x), least: least, most: most)
  }), page.width))
}

#text(size: 20pt, weight: "bold", pieces(report.title))

#aside[Made with corpuslab #report.version on #report.made. #if report.leads [In #link("report.html")[report.html],
  beside this file, the counts lead to their lines and documents.]]

#heading(numbering: none, outlined: false, bookmarked: true)[Findings]
#for group in report.findings {
  heading(level: 3, bookmarked: false, group.heading)
  list(spacing: 0.8em, ..group.said.map(one => {
    let places = (("heading", one.section), (one.kind, one.number)).dedup()
    [#pieces(one.text) #aside(places.map(place => link(anchor(..place), titled(..place))).join(", "))]
  }))
}

#heading(numbering: none, outlined: false)[Contents]
#text(size: 9pt, outline(title: none, depth: 1))

#for item in report.blocks {
  if item.kind == "heading" and item.level == 1 [#heading(pieces(item.text))#anchor("heading", item.number)]
  else if item.kind == "heading" { heading(level: item.level, pieces(item.text)) }
  else if item.kind == "prose" { prose(item.tree) }
  else if item.kind == "said" { par(pieces(item.text)) }
  else if item.kind == "verbatim" { raw(pieces(item.text), block: true) }
  else if item.kind == "changes" { par(pieces(item.said.first())); list(..item.said.slice(1).map(pieces)) }
  else if item.kind == "facts" and item.fold == "" {
    set text(size: 9pt)
    grid(columns: (auto, 1fr), column-gutter: 1.2em, row-gutter: 0.6em,
      ..item.pairs.map(((name, value)) => (text(fill: luma(90), name), pieces(value))).flatten())
  }
  else if item.kind == "figure" {
    // A tall figure is made narrower, so that it fits on a page with its caption.
    let picture = layout(page => {
      let wide = image(item.png, width: 0.74 * page.width)
      if measure(wide).height > 21cm { image(item.png, height: 21cm) } else { wide }
    })
    block(width: 100%, breakable: false, above: 1.2em, below: 1.2em, { align(center, picture); caption(item, none) })
  }
  else if item.kind == "table" {
    let rows = item.grid.rows
    if item.total > 25 { rows = rows.slice(0, calc.min(rows.len(), 10)) }
    let is-long = rows.len() > 15 or rows.flatten().map(one => one.at("text", default: "x" * 150).len()).sum(default: 0) > 1200
    let more = if item.total == 0 [The table is empty.] else if rows.len() < item.total {
      [The first #rows.len() of #str(item.total).clusters().rev().chunks(3).map(array.join).join(",").rev() rows.]
    }
    block(breakable: is-long, above: 1.2em, below: 1.2em, {
      block(sticky: rows.len() > 0, below: 0.6em, caption(item, more))
      if rows.len() > 0 { data(item.grid, rows) }
    })
  }
}

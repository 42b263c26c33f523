checked: >-
  The old layout, on 1 page saved in 2017. The new layout and the list on none: they come from public
  scrapers of 2024 and 2025. How far back the list goes is unknown. Public links of 2026 are at /ns/,
  where the layout may be another.
language: ru
first: 2002-02-18
timezone: Europe/Moscow

# The site had a date archive in 2016, at /news/index/date/{day}.{month}.{year}; no later scraper uses it.
list: https://www.vesti.ru/api/news?page={page}
articles: '/ns/[^/?]+/?(\?|$)|/article/\d+|/doc\.html\?id=\d+'

layouts:
  new:
    title: h1.article__title
    text: div.js-mediator-article p, div.js-mediator-article blockquote
    date: [article.article @data-datepub, div.article__date]
    category: .article__date a.list__src
    tags: div.tags a.tags__item
  old:
    title: h3.article__title
    text: .article__text .js-mediator-article
    date: .article__date

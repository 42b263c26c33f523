# A live harvest of one week of two Russian news sites, at a request a second for each.
# The shipped rules were not checked against the live sites, so look at a preview first:
#   corpuslab run params/harvest.yaml -p preview_only true
study: harvest
language: ru
notebooks:
  - 07-harvest.ipynb

practice: false
sites: [lenta.ru, interfax.ru]  # also vesti.ru, fontanka.ru, or the path of a rule of your own
start: 2019-03-01
end: 2019-03-07
delay: 1.0
contact: null  # your e-mail or web address, so that site owners can reach you

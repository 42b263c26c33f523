-- Format 2. `PRAGMA user_version` holds the format's number.
-- A table that a corpus lacks is made when it is opened, so a new table needs no new format.

CREATE TABLE IF NOT EXISTS settings (key TEXT PRIMARY KEY, value) WITHOUT ROWID;

-- A Parquet file under documents/. One that is not listed here was never finished, or has been merged.
CREATE TABLE IF NOT EXISTS shards (
    number INTEGER PRIMARY KEY,
    position INTEGER NOT NULL,  -- the order of the corpus
    file TEXT NOT NULL,
    rows INTEGER NOT NULL,
    bytes INTEGER NOT NULL,  -- unpacked
    columns TEXT NOT NULL  -- JSON list; of the user's own, those that have a value
);

-- Where each document's present version is.
CREATE TABLE IF NOT EXISTS documents (
    id TEXT PRIMARY KEY,
    shard INTEGER NOT NULL,
    row INTEGER NOT NULL,
    checksum INTEGER NOT NULL  -- of the record that the row was made from
) WITHOUT ROWID;

-- Shards are never edited: a row that was replaced or set aside is listed here, and can come back.
CREATE TABLE IF NOT EXISTS versions (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    shard INTEGER NOT NULL,
    row INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    until TEXT,
    UNIQUE (shard, row)
);
CREATE INDEX IF NOT EXISTS versions_by_id ON versions (id);

CREATE TABLE IF NOT EXISTS excluded (id TEXT PRIMARY KEY, reason TEXT NOT NULL) WITHOUT ROWID;

-- The Parquet file under corrections/ that overrides a column for some documents.
CREATE TABLE IF NOT EXISTS corrections (
    name TEXT NOT NULL,
    sheet INTEGER NOT NULL,  -- 1 for what a study's `metadata` says, which each run replaces
    file TEXT NOT NULL,
    UNIQUE (name, sheet)
);

-- A file or DataFrame that was ingested. It stays the same source when it is edited, renamed or moved.
CREATE TABLE IF NOT EXISTS sources (
    number INTEGER PRIMARY KEY,
    path TEXT NOT NULL,
    way TEXT,  -- to the file from this folder, which holds when the two are moved together
    name TEXT NOT NULL,
    holder TEXT NOT NULL,  -- the folder or archive that it lies in
    kind TEXT NOT NULL CHECK (kind IN ('document', 'table', 'frame', 'pages', 'other')),
    digest TEXT,  -- of its bytes
    stamp TEXT,  -- its size and times; null while it must be read again
    options TEXT NOT NULL,  -- JSON: how it was read
    size INTEGER NOT NULL,  -- how many records it gave
    columns TEXT,  -- JSON list: a table's own
    current INTEGER NOT NULL  -- 0 if it was missing or unreadable when last sought
);
CREATE INDEX IF NOT EXISTS sources_by_columns ON sources (columns) WHERE columns IS NOT NULL AND current;

-- What each source gave: a row of a table, or a whole file. store/identity.py explains the numbers.
CREATE TABLE IF NOT EXISTS records (
    number INTEGER PRIMARY KEY,
    source INTEGER NOT NULL,
    ordinal INTEGER NOT NULL,
    place TEXT,  -- its line, after the name of its sheet; null for a whole file
    document TEXT NOT NULL,
    key INTEGER,
    said INTEGER NOT NULL,
    fingerprint INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    own_id INTEGER,
    has_url INTEGER NOT NULL,
    has_text INTEGER NOT NULL,
    weight INTEGER NOT NULL,
    present INTEGER NOT NULL,  -- 0 once its source no longer holds it
    reason TEXT  -- why the document does not come from it
);
CREATE INDEX IF NOT EXISTS records_by_source ON records (source, said);
CREATE INDEX IF NOT EXISTS records_by_document ON records (document);
CREATE INDEX IF NOT EXISTS records_by_key ON records (key);
CREATE INDEX IF NOT EXISTS records_apart ON records (source) WHERE reason IS NOT NULL OR NOT present;

CREATE TABLE IF NOT EXISTS ledger (
    number INTEGER PRIMARY KEY,  -- the order in which inputs were first met
    input TEXT NOT NULL UNIQUE,  -- a clean URL, a file's path, or "path:line" for a refused record
    stage TEXT NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('pending', 'done', 'dropped', 'failed')),
    reason TEXT,
    detail TEXT,
    document TEXT,
    retry INTEGER NOT NULL DEFAULT 0,  -- 1 where a failure may pass; 2 if the URL was not even asked for
    response INTEGER,  -- a URL's latest response
    digest TEXT,  -- of the bytes that were converted
    converter TEXT,  -- what converted them
    site TEXT,  -- for a harvested article: its site rule,
    day TEXT,  -- and the day of the archive that listed it
    source INTEGER  -- for a file, its refused records, and the pages of a WARC file
);
CREATE INDEX IF NOT EXISTS ledger_by_source ON ledger (source) WHERE source IS NOT NULL;
CREATE INDEX IF NOT EXISTS ledger_by_document ON ledger (document) WHERE document IS NOT NULL;
CREATE INDEX IF NOT EXISTS ledger_by_digest ON ledger (digest) WHERE digest IS NOT NULL;

-- A record in a WARC file under raw/.
CREATE TABLE IF NOT EXISTS responses (
    number INTEGER PRIMARY KEY,
    url TEXT NOT NULL,  -- as asked for; the record holds the address after redirects
    file TEXT NOT NULL,
    offset INTEGER NOT NULL,
    length INTEGER NOT NULL,
    digest TEXT NOT NULL,  -- of the body
    fetched TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS responses_by_url ON responses (url);

-- The responses that a web archive gave in place of the page's own server.
CREATE TABLE IF NOT EXISTS captures (
    response INTEGER PRIMARY KEY,
    archive TEXT NOT NULL,
    taken TEXT NOT NULL,
    address TEXT NOT NULL
);

-- The pages of which the web archive at an address was found to have no capture.
CREATE TABLE IF NOT EXISTS uncaptured (url TEXT, archive TEXT, PRIMARY KEY (url, archive)) WITHOUT ROWID;

-- What a recipe says of a document, and what `rebuild` found.
CREATE TABLE IF NOT EXISTS rebuilt (
    id TEXT PRIMARY KEY,
    digest TEXT NOT NULL,  -- of the recipe's text
    found TEXT,  -- of the text that was stored; null for a lost document
    said TEXT,  -- of the metadata that it was stored with
    origin TEXT,
    detail TEXT
) WITHOUT ROWID;

-- One query put to one engine with one set of options.
CREATE TABLE IF NOT EXISTS searches (
    number INTEGER PRIMARY KEY,
    engine TEXT NOT NULL,
    query TEXT NOT NULL,
    options TEXT NOT NULL,  -- JSON: the endpoint, language, file type and the engine's own
    cursor TEXT,  -- where the next page starts
    requests INTEGER NOT NULL DEFAULT 0,
    finished INTEGER NOT NULL DEFAULT 0,
    failure TEXT,  -- why its last request failed
    UNIQUE (engine, query, options)
);

CREATE TABLE IF NOT EXISTS results (
    search INTEGER,
    rank INTEGER,
    found TEXT NOT NULL,  -- as the engine wrote it
    url TEXT NOT NULL,  -- cleaned: the ledger's `input`
    stray TEXT,  -- why the hit is not what the query asked for
    PRIMARY KEY (search, rank)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS results_by_url ON results (url);

-- Which strategy made a search, for which place and term, and down to which rank.
CREATE TABLE IF NOT EXISTS strategies (
    strategy TEXT,
    search INTEGER,
    depth INTEGER NOT NULL,
    place TEXT,
    term TEXT,
    PRIMARY KEY (search, strategy)
) WITHOUT ROWID;

CREATE VIEW IF NOT EXISTS hits AS
SELECT strategy, query, rank, found, url, place, term, engine, search
FROM strategies JOIN results USING (search) JOIN searches ON searches.number = search
WHERE rank <= depth AND stray IS NULL;

-- A harvested site's rule: the way from this folder to its file, and a copy.
CREATE TABLE IF NOT EXISTS sites (name TEXT PRIMARY KEY, file TEXT NOT NULL, rule TEXT NOT NULL);

-- What a day or month of a site's archive listed.
CREATE TABLE IF NOT EXISTS archives (
    site TEXT,
    period TEXT,  -- or the URL of a sitemap or list page that was lost
    articles INTEGER NOT NULL DEFAULT 0,
    gap TEXT,  -- why the period is missing or incomplete,
    url TEXT,  -- and the page at fault
    version TEXT,  -- of the rule that read it; null while a rerun must read it again
    PRIMARY KEY (site, period)
) WITHOUT ROWID;

-- The days that list an article, beside the one in its ledger row.
CREATE TABLE IF NOT EXISTS relisted (url TEXT, day TEXT, PRIMARY KEY (url, day)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS relisted_by_day ON relisted (day);
CREATE INDEX IF NOT EXISTS ledger_by_day ON ledger (site, day) WHERE site IS NOT NULL;

-- A crawl is known by its settings. store/crawls.py makes the tables frontier_N and visits_N of each.
CREATE TABLE IF NOT EXISTS crawls (
    number INTEGER PRIMARY KEY,
    settings TEXT UNIQUE,  -- JSON
    run REAL  -- when it last began
);

-- The text of a page that was given as a sample of a crawl's topic. It is no document.
CREATE TABLE IF NOT EXISTS topic_samples (url TEXT PRIMARY KEY, text TEXT NOT NULL);

-- When `refresh` last checked a page.
CREATE TABLE IF NOT EXISTS revisits (
    url TEXT PRIMARY KEY,
    checked REAL NOT NULL,
    pace REAL NOT NULL,  -- its interval, as a multiple of the usual one
    changes INTEGER NOT NULL,
    conditions TEXT  -- JSON: the headers that ask whether it has changed
);

-- What a host asked for by Crawl-delay or Retry-After, which the next run keeps to.
CREATE TABLE IF NOT EXISTS pauses (host TEXT PRIMARY KEY, delay REAL, until REAL);

CREATE TABLE IF NOT EXISTS labels (
    number INTEGER PRIMARY KEY,  -- the order in which they were given
    document TEXT NOT NULL,
    label TEXT NOT NULL,
    labeller TEXT NOT NULL,
    time TEXT NOT NULL,
    UNIQUE (document, labeller)
);

-- A person's code for a concordance line, as the line was when it was coded. store/codes.py finds it now.
CREATE TABLE IF NOT EXISTS codes (
    number INTEGER PRIMARY KEY,  -- the order in which they were given
    scheme TEXT NOT NULL,
    code TEXT NOT NULL,
    coder TEXT NOT NULL,
    time TEXT NOT NULL,
    document TEXT NOT NULL,
    digest TEXT NOT NULL,  -- of the text that was read
    start INTEGER NOT NULL,  -- in its characters
    end INTEGER NOT NULL,
    left TEXT NOT NULL,
    match TEXT NOT NULL,
    right TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS codes_by_document ON codes (document);

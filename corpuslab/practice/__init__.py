"""The practice web: a few sites and a search engine on loopback, so that stages run with no internet."""

"""Queries, search engines, fetching, the frontier and date archives."""

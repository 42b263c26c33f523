"""The corpus folder: documents, ledger, raw responses, token arrays; the shard map."""

"""The index: backbone, store, indexer and ranking."""

"""Agents that repeat work, and healthy ones that only seem to. The Go harness writes the plots."""

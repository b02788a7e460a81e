"""Runs, tool calls and requests, and which of them holds which."""

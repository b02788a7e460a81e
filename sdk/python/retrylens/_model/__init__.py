"""Reads the traffic of model APIs. It mirrors internal/audit/wire, which interprets the result."""

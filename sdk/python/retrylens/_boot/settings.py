"""The environment as it was at start-up."""

import os


def _working_directory() -> str:
    try:
        return os.getcwd()
    except OSError:
        return os.sep


RELAY = os.environ.get("RETRYLENS_RELAY", "")
SERVER = os.environ.get("RETRYLENS_SERVER", "").strip()
ENDPOINT = RELAY or SERVER
TOKEN = "" if RELAY else os.environ.get("RETRYLENS_INGEST_TOKEN", "").strip()
# The relay keeps this file for as long as no limit or stop is in force.
ALL_CLEAR = os.environ.get("RETRYLENS_ALL_CLEAR", "") if RELAY else ""
ROOT = os.environ.get("RETRYLENS_ROOT") or _working_directory()
SERVICE = os.environ.get("RETRYLENS_SERVICE") or os.environ.get("OTEL_SERVICE_NAME", "")
RESOURCE = os.environ.get("OTEL_RESOURCE_ATTRIBUTES", "")

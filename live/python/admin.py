"""Reads the admin APIs' reports with the official SDKs, which check each answer strictly.

Usage: admin.py URL KEY FIRST_DAY DAYS. It prints the totals of each report as JSON.
"""

import json
import sys
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

import anthropic
import openai

url, key = sys.argv[1:3]
start = datetime.fromisoformat(sys.argv[3]).replace(tzinfo=UTC)
end = start + timedelta(days=int(sys.argv[4]))


def openai_results(report: Callable[..., Any], limit: int, *group_by: str) -> Iterator[Any]:
    """The SDK has no pager for these."""
    window = {"start_time": int(start.timestamp()), "end_time": int(end.timestamp())}
    cursor: dict[str, str] = {}
    while True:
        page = report(**window, **cursor, bucket_width="1d", limit=limit, group_by=list(group_by))
        for bucket in page.data:
            yield from bucket.results
        if not page.has_more:
            return
        cursor = {"page": page.next_page}


def anthropic_rows(report: Any, *group_by: str) -> Iterator[Any]:
    """One request can span 31 days."""
    for days in range(0, (end - start).days, 31):
        first = start + timedelta(days=days)
        yield from report.list(
            starting_at=first,
            ending_at=min(end, first + timedelta(days=31)),
            time_bucket_width="1d",
            limit=1000,
            group_by=list(group_by),
        )


def all_input(usage: Any) -> int:
    written = usage.cache_creation
    return int(
        usage.uncached_input_tokens
        + usage.cache_read_input_tokens
        + written.ephemeral_5m_input_tokens
        + written.ephemeral_1h_input_tokens
    )


reports = openai.OpenAI(
    base_url=f"{url}/v1", admin_api_key=key, _strict_response_validation=True
).admin.organization.usage
analytics = anthropic.Anthropic(
    base_url=url, api_key=key, _strict_response_validation=True
).beta.organization.analytics

keys = ("project_id", "api_key_id")
completions = openai_results(reports.completions, 31, *keys, "model", "batch", "service_tier")
embeddings = openai_results(reports.embeddings, 31, *keys, "model")
costs = openai_results(reports.costs, 180, *keys, "line_item")
scope = ("workspace_id", "api_key_id", "model")
usage = anthropic_rows(analytics.usage, *scope, "service_tier", "context_window")
cents = anthropic_rows(analytics.cost, *scope, "cost_type")
totals = {
    "OpenAI usage": sum(result.input_tokens for result in completions),
    "OpenAI embeddings": sum(result.input_tokens for result in embeddings),
    "OpenAI costs": sum(Decimal(str(result.amount.value)) for result in costs),
    "Anthropic usage": sum(all_input(row.usage) for row in usage),
    "Anthropic costs": sum(Decimal(row.cost.amount) for row in cents) / 100,
}
print(json.dumps({name: str(total) for name, total in totals.items()}))

// Package guard gives an agent's tools the right reaction to each kind of failure.
//
// Declare each tool once, as a [Read] or a [Write], and share it between runs: it holds the
// tool's circuit breaker. [Start] a [Run] for each job, ask [Run.Offer] which tools the model may
// use, pass the model's calls to [Run.Dispatch], and finish with [Run.End]. A [Transport] does the
// same for an HTTP client.
//
// guard is meant to be the only layer that retries, so turn retries off in the SDKs and HTTP
// clients below it. Each attempt is an OpenTelemetry span that retrylens can audit.
package guard

package main

import (
	"os"
	"runtime/debug"
)

// paceCollections lets the heap grow to a fixed size between collections, instead of to twice what
// is live. Ingest bounds what is live, so this both saves collections and caps the process's size.
// The limit is soft: a heap that needs more gets it, and is collected more often.
func paceCollections() {
	const limit, growthPercent = 310 << 20, 400
	if os.Getenv("GOMEMLIMIT") == "" && os.Getenv("GOGC") == "" {
		debug.SetMemoryLimit(limit)
		debug.SetGCPercent(growthPercent)
	}
}

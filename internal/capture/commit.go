package capture

import (
	"context"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
)

// commitAttribute is the last that a run takes its version from.
const commitAttribute = "vcs.ref.head.revision"

// findCommit asks git beside the command, which does not wait for it. Outside a repository the commit is "".
func findCommit() func() string {
	commit := sync.OnceValue(func() string {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		short, _ := exec.CommandContext(ctx, "git", "rev-parse", "--verify", "--quiet", "--short=12", "HEAD").Output()
		return strings.TrimSpace(string(short))
	})
	go commit()
	return commit
}

// nameCommit sets no variable for the command, as that would change its own telemetry too.
func nameCommit(record *evidence.Record, commit string) {
	if resource := record.Origin.Resource; commit != "" && resource.Get(commitAttribute) == "" {
		record.Origin.Resource = append(slices.Clip(resource), evidence.Attr{Key: commitAttribute, Value: commit})
	}
}

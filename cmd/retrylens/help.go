package main

import (
	"cmp"
	"runtime/debug"
	"strings"
)

// version is set by packaging/binary.
var version string

func versionLine() string {
	built := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok {
		built = cmp.Or(info.Main.Version, built)
	}
	return "retrylens " + cmp.Or(version, built)
}

// examples indents command lines, which keeps the help from wrapping them.
func examples(lines ...string) string { return "Examples:\n\n\t" + strings.Join(lines, "\n\t") }

func (*runCommand) Help() string {
	return examples(
		"retrylens run -- python agent.py",
		"retrylens run --server http://127.0.0.1:4318 -- npm start",
		"retrylens run --report audit.json --fail-on nested-retries,blind-write-retry -- pytest",
		"retrylens run --tap anthropic=https://api.anthropic.com -- claude",
	)
}

func (*serveCommand) Help() string {
	return examples(
		"retrylens serve",
		"retrylens serve --tap-upstream openai=https://api.openai.com",
		"retrylens serve --clickhouse clickhouse://user:password@host:9000/retrylens --config retrylens.yaml",
	)
}

func (*demoCommand) Help() string {
	return examples("retrylens demo", "retrylens demo --listen 127.0.0.1:9090")
}

func (*auditCommand) Help() string {
	return examples(
		"retrylens audit traces.jsonl logs.jsonl",
		"retrylens audit --json traces.pb.gz",
		"retrylens audit --max-retries 5 --fail-on blind-write-retry,nested-retries traces.json",
	)
}

func (*importCommand) Help() string { return examples("retrylens import traces.jsonl logs.jsonl") }

func (*reauditCommand) Help() string {
	return examples("retrylens reaudit", "retrylens reaudit --config retrylens.yaml")
}

func (*eraseCommand) Help() string {
	return examples("retrylens erase --user cust-1042", "retrylens erase --user cust-1042 --yes")
}

func (*billCommand) Help() string {
	return examples("retrylens bill show --json usage.csv", "retrylens bill import usage.csv cost.csv", "retrylens bill list")
}

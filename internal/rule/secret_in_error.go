package rule

import (
	"regexp"
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

var secretInError = &Rule{
	ID:       "secret-in-error",
	Title:    "A tool's error gave the model something internal",
	Severity: run.Critical,
	Explanation: "A tool's error reached the model with a credential, a server's file path or an internal host in it. That " +
		"goes to the provider, and the model can repeat it to the user. retrylens masks credentials before storing them.",
	Fix:   "Write the message for the model yourself instead of passing the exception on. Rotate a credential that leaked.",
	check: eachErrorTold(internalsInError),
}

var (
	// An API's own paths, such as /orders/1, are not internal; these roots belong to a file system.
	internalPath = regexp.MustCompile(`(?:^|[\s("'=]|file://)/(?:home|Users|root|srv|opt|etc|var|usr|app|mnt)/[\w./-]*\.\w+|\b[A-Z]:\\+\w+\\`)
	internalHost = regexp.MustCompile(`\b(?:10\.\d+|127\.\d+|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.\d+\.\d+\b|\blocalhost:\d+|` +
		`\b[a-z][\w-]*(?:\.[\w-]+)*\.(?:internal|local|svc|corp|lan|intranet)(?:[\s:/"',)]|\.?$)`)
)

func internalsInError(tool, text string) string {
	var leaked []string
	if strings.Contains(text, evidence.Masked) {
		leaked = append(leaked, "a credential")
	}
	if internalPath.MatchString(text) {
		leaked = append(leaked, "a file path")
	}
	if internalHost.MatchString(text) {
		leaked = append(leaked, "an internal host")
	}
	if len(leaked) == 0 {
		return ""
	}
	return "An error of " + tool + " gave the model " + strings.Join(leaked, " and ") + "."
}

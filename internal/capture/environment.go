package capture

import (
	"os"
	"regexp"
	"slices"
	"strings"
)

// An environment is a command's variables, as NAME=VALUE.
type environment []string

func (e *environment) get(name string) string {
	for _, variable := range *e {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return value
		}
	}
	return ""
}

func (e *environment) unset(name string) {
	*e = slices.DeleteFunc(*e, func(variable string) bool { return strings.HasPrefix(variable, name+"=") })
}

func (e *environment) set(name, value string) {
	e.unset(name)
	*e = append(*e, name+"="+value)
}

// prepend adds no separator to an empty variable: an empty entry of PYTHONPATH is the working directory.
func (e *environment) prepend(name, value, separator string) {
	if present := e.get(name); present != "" {
		value += separator + present
	}
	e.set(name, value)
}

// nodeSandbox matches a command line that turns Node's permission model on. Such a Node dies of a
// --require that it may not read. The hooks hold the same rule for the commands that they see started.
var nodeSandbox = regexp.MustCompile(`--allow-fs-read|node(\s+-\S+)*\s+--(experimental-)?permission\b`)

// sandboxedNode is what is blind where the hooks stay out for that reason.
const sandboxedNode = "node --permission"

func (e *environment) keepsNodeHooksOut(command []string) bool {
	line := strings.Join(command, " ") + " node " + e.get("NODE_OPTIONS")
	return nodeSandbox.MatchString(line) && !strings.Contains(line, homePrefix) && !strings.Contains(line, "--allow-fs-read=*")
}

func (e *environment) loadNodeHooks(h *hooks) {
	// Node reads quotes and backslashes in NODE_OPTIONS as a shell does.
	register := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(h.path(nodeEntry))
	e.prepend("NODE_OPTIONS", `--require "`+register+`"`, " ")
}

func (e *environment) loadPythonHooks(h *hooks) {
	e.prepend("PYTHONPATH", h.path("python/boot"), string(os.PathListSeparator))
}

func (e *environment) describe(options Options) {
	if root, err := os.Getwd(); err == nil && e.get("RETRYLENS_ROOT") == "" {
		e.set("RETRYLENS_ROOT", root)
	}
	if options.Service != "" {
		e.set("RETRYLENS_SERVICE", options.Service)
	}
	if options.Server != "" {
		e.set("RETRYLENS_SERVER", options.Server)
	}
}

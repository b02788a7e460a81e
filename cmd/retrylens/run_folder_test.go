//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// askAlone needs no file, as its process may be able to read none.
const askAlone = `fetch(process.env.PROVIDER + "/v1/chat/completions", {method: "POST", body: '{"model":"whole"}'})
	.then((answer) => answer.text()).then(() => console.log("asked"))`

func TestAChildOfAnotherUserIsFollowed(t *testing.T) {
	t.Parallel()
	// It may not read this user's home, nor files that are made under this umask.
	const nobody = 65534
	if os.Getuid() != 0 || finish(t, program(t, nil, "node", "-e", fmt.Sprintf(`child_process.execFileSync(process.execPath, ["-v"], {uid: %d, cwd: "/"})`, nobody))).state != "exit status 0" {
		t.Skip("it takes root, and a Node that other users can run")
	}
	start := fmt.Sprintf(`child_process.execFileSync(process.execPath, ["-e", process.argv[1]], {uid: %d, gid: %[1]d, cwd: "/", stdio: "inherit"})`, nobody)
	result := finish(t, program(t, []string{"PROVIDER=" + startProvider(t)}, "sh", "-c", `umask 077; exec "$@"`, "sh", "retrylens", "run", "node", "-e", start, askAlone))
	if result.stdout != "asked\n" || !strings.Contains(result.stderr, "$0.0028") {
		t.Errorf("%s: %s%s", result.state, result.stdout, result.stderr)
	}
}

func TestASandboxedNodeStartsWithTheHooksOrWithout(t *testing.T) {
	t.Parallel()
	help, _ := exec.CommandContext(t.Context(), "node", "--help").Output()
	sandbox := "--permission"
	if !strings.Contains(string(help), " "+sandbox) {
		sandbox = "--experimental-permission"
	}
	if strings.Contains(string(help), "--allow-net") {
		sandbox += " --allow-net"
	}
	parent := filepath.Join(t.TempDir(), `a "quoted" \ folder`)
	if err := os.Mkdir(parent, 0o700); err != nil {
		t.Fatal(err)
	}
	env := []string{"PROVIDER=" + startProvider(t), "RETRYLENS_HOOKS_DIR=" + parent, "ASK=" + askAlone, "LINE=node " + sandbox + ` -e "$ASK"`}
	const children = `child_process.execSync(process.env.LINE, {stdio: "inherit"}); child_process.spawn(process.env.LINE, {stdio: "inherit", shell: true})`
	var allow string
	for want, command := range map[string][]string{"asked\n": append(strings.Fields("node "+sandbox), "-e", askAlone), "asked\nasked\n": {"node", "-e", children}} {
		result := underRun(t, env, command...)
		if _, allow, _ = strings.Cut(result.stderr, "--permission, give it "); result.stdout != want || allow == "" {
			t.Fatalf("%s: %s%s", result.state, result.stdout, result.stderr)
		}
	}
	allowed := underRun(t, env, append(strings.Fields("node "+sandbox), strings.TrimSpace(allow), "-e", askAlone)...)
	if allowed.stdout != "asked\n" || allowed.Totals.InputTokens != 1000 {
		t.Errorf("%s: %s%s", allowed.state, allowed.stdout, allowed.stderr)
	}
}

func TestDeletedHooksHarmNoChildAndComeBack(t *testing.T) {
	t.Parallel()
	const script = `const home = process.env.RETRYLENS_HOOKS_DIR + "/retrylens-hooks-" + process.getuid();
		const ask = () => child_process.execFileSync(process.execPath, ["-e", process.argv[1]], {stdio: "inherit"});
		const files = () => fs.existsSync(home) && fs.readdirSync(home, {recursive: true}).filter((name) => /\.(js|py)$/.test(name)).length;
		const all = files();
		fs.rmSync(home, {recursive: true});
		ask();
		const waiting = setInterval(() => files() === all && (clearInterval(waiting), ask()), 50)`
	result := underRun(t, []string{"PROVIDER=" + startProvider(t), "RETRYLENS_HOOKS_DIR=" + t.TempDir()}, "node", "-e", script, askAlone)
	if result.stdout != "asked\nasked\n" || result.Totals.Runs == 0 || !strings.Contains(result.stderr, "was deleted while the command ran") {
		t.Errorf("%s: %s%s", result.state, result.stdout, result.stderr)
	}
}

func TestHooksAreNotLoadedFromAFolderThatOthersCanChange(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	if err := os.Symlink(t.TempDir(), filepath.Join(parent, fmt.Sprint("retrylens-hooks-", os.Getuid()))); err != nil {
		t.Fatal(err)
	}
	if result := finish(t, program(t, nil, "retrylens", "run", "--hooks-dir", parent, "echo", "started")); result.stdout != "" || !strings.Contains(result.stderr, "only this user can change") {
		t.Errorf("%s: %s%s", result.state, result.stdout, result.stderr)
	}
}

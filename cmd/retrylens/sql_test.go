package main

// selects runs retrylens sql, and checks what it prints.
func (i *installation) selects(want string, args ...string) {
	i.t.Helper()
	if got, err := i.command(append([]string{"sql"}, args...)...).Output(); err != nil || string(got) != want {
		i.t.Errorf("sql %q printed %q, want %q: %v", args, got, want, err)
	}
}

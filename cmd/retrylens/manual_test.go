package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/retrylens/retrylens/internal/manualtest"
)

func TestTheManualListsTheCommands(t *testing.T) {
	root := newParser(t.Context(), new(commands)).Model.Node
	var page strings.Builder
	// A flag that several commands share is described at the first.
	described := map[string]string{}
	for _, command := range append(root.Leaves(true), root) {
		name := command.Path()
		if command == root {
			page.WriteString("\n## Flags of every command\n")
		} else {
			fmt.Fprintf(&page, "\n## %s\n\n%s\n", name, command.Help)
		}
		if _, examples, found := strings.Cut(command.Detail, "Examples:\n\n"); found {
			fmt.Fprintf(&page, "\n```sh\n%s\n```\n", strings.ReplaceAll(examples, "\t", ""))
		}
		var rows string
		var owners []string
		shared := map[string][]string{}
		for _, argument := range command.Positional {
			rows += manualtest.Row("`"+strings.ToUpper(argument.Name)+"`", "", argument.Help)
		}
		for _, flag := range command.Flags {
			row := flagRow(flag)
			if owner, known := described[row]; known {
				if shared[owner] == nil {
					owners = append(owners, owner)
				}
				shared[owner] = append(shared[owner], "`--"+flag.Name+"`")
			} else if !flag.Hidden {
				described[row], rows = name, rows+row
			}
		}
		if rows != "" {
			page.WriteString(manualtest.Head("Flag or argument", "Default", "Meaning") + rows)
		}
		for _, owner := range owners {
			fmt.Fprintf(&page, "\nIt shares these with [`%s`](#%s): %s.\n", owner, strings.ReplaceAll(owner, " ", "-"), strings.Join(shared[owner], ", "))
		}
	}
	manualtest.Check(t, "commands.md", page.String())
}

func flagRow(flag *kong.Flag) string {
	name, preset := "--"+flag.Name, ""
	if flag.PlaceHolder != "" {
		name += " " + flag.PlaceHolder
	}
	if flag.Default != "" {
		preset = "`" + flag.Default + "`"
	}
	return manualtest.Row("`"+name+"`", preset, flag.Help)
}

package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/retrylens/retrylens/internal/run"
)

// ErrDeclaredInConfig refuses a declaration that the config file's would hide.
var ErrDeclaredInConfig = errors.New("the tool is declared in the config file")

// ToolTable returns the declarations in force: for each tool the config file's, else the page's.
func (s *Store) ToolTable(ctx context.Context) (run.ToolTable, error) {
	return s.declared(ctx, "true")
}

// ConfigTools returns the part of the tool table that comes from the config file.
func (s *Store) ConfigTools(ctx context.Context) (run.ToolTable, error) {
	return s.declared(ctx, "in_config")
}

func (s *Store) declared(ctx context.Context, condition string) (run.ToolTable, error) {
	table := run.ToolTable{}
	err := s.EachRow(ctx, func(rows driver.Rows) error {
		var name string
		var declaration []byte
		if err := rows.Scan(&name, &declaration); err != nil {
			return err
		}
		var tool run.Tool
		err := json.Unmarshal(declaration, &tool)
		table[name] = tool
		return err
	}, `SELECT tool, declaration FROM declared_tools WHERE `+condition)
	if err != nil {
		return nil, fmt.Errorf("read the tool table: %w", err)
	}
	return table, nil
}

// Declare replaces a tool's declaration and asks for a new audit of the runs that it affects,
// which it counts. The zero Tool removes the declaration.
func (s *Store) Declare(ctx context.Context, name string, tool run.Tool, by string) (int, error) {
	// A write that is cut off by a client's leaving could land or not.
	const patience = 5 * time.Minute
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	inConfig, err := s.ConfigTools(ctx)
	if err != nil {
		return 0, err
	}
	if _, ok := inConfig[name]; ok {
		return 0, ErrDeclaredInConfig
	}
	before, err := s.ToolTable(ctx)
	if err != nil {
		return 0, err
	}
	change := declarationRow{name, &tool}
	if reflect.ValueOf(tool).IsZero() {
		change.tool = nil
	}
	if err := s.appendDeclarations(ctx, []declarationRow{change}, false, by); err != nil {
		return 0, err
	}
	// A tool also learns from the table that it is another's compensation.
	affected := []string{name, tool.Compensation, before[name].Compensation}
	var touched atomic.Int64
	s.Eventually(ctx, "apply a tool's declaration to the stored runs", func(ctx context.Context) error {
		if err := s.Revise(ctx); err != nil {
			return err
		}
		runs, err := s.TouchRuns(ctx, Reaudit, "hasAny(tools, ?)", affected)
		touched.Store(int64(runs))
		return err
	})
	return int(touched.Load()), nil
}

// DeclareFromConfig makes tools the config file's part of the tool table. Call it before ReviseConfig.
func (s *Store) DeclareFromConfig(ctx context.Context, tools run.ToolTable) error {
	before, err := s.ConfigTools(ctx)
	if err != nil {
		return err
	}
	var changes []declarationRow
	for name, tool := range tools {
		if old, ok := before[name]; !ok || !reflect.DeepEqual(old, tool) {
			changes = append(changes, declarationRow{name, &tool})
		}
	}
	for name := range before {
		if _, ok := tools[name]; !ok {
			changes = append(changes, declarationRow{name, nil})
		}
	}
	return s.appendDeclarations(ctx, changes, true, "")
}

// declarationRow has no tool where the declaration is removed.
type declarationRow struct {
	name string
	tool *run.Tool
}

func (s *Store) appendDeclarations(ctx context.Context, rows []declarationRow, inConfig bool, by string) error {
	if len(rows) == 0 {
		return nil
	}
	return s.Insert(ctx, "tool_declarations",
		ColumnOf("tool", rows, func(r *declarationRow) string { return r.name }),
		ColumnOf("in_config", rows, func(*declarationRow) bool { return inConfig }),
		ColumnOf("author", rows, func(*declarationRow) string { return by }),
		ColumnOf("declaration", rows, func(r *declarationRow) []byte {
			if r.tool == nil {
				return []byte{}
			}
			text, _ := json.Marshal(r.tool) // strings and booleans cannot fail
			return text
		}),
	)
}

package mcpserver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/retrylens/retrylens/internal/rule"
)

// mostFindings is small, since each takes two more reads.
const mostFindings = 10

func listFindings(ctx context.Context, c *call) (object, error) {
	limit, _ := strconv.Atoi(cmp.Or(c.params.Get("limit"), "5"))
	if limit < 1 || limit > mostFindings {
		return nil, fmt.Errorf("limit: %d is not from 1 to %d", limit, mostFindings)
	}
	answer, err := c.show(ctx, "/findings", "/findings")
	if err != nil {
		return nil, err
	}
	groups := objects(answer["findings"])
	all := len(groups)
	groups = slices.DeleteFunc(groups, func(group object) bool { return group["mute"] != nil })
	findings := []any{}
	for _, group := range groups[:min(len(groups), limit)] {
		if r := rule.ByID(textAt(group, "rule")); r != nil {
			group["title"], group["general_fix"] = own(r.Title), own(r.Fix)
		}
		if group["example"], err = c.example(ctx, group); err != nil {
			return nil, err
		}
		findings = append(findings, group)
	}
	answer["findings"], answer["more"], answer["muted"] = findings, len(groups) > limit, all-len(groups)
	return answer, nil
}

// example is a group's finding in its newest run, whose lines are the likeliest to be those of today's code.
func (c *call) example(ctx context.Context, group object) (object, error) {
	ruleID, target := textAt(group, "rule"), textAt(group, "target")
	list, err := c.get(ctx, "/runs", c.with("rule", ruleID, "service", textAt(group, "service"), "target", target, "severity", "", "limit", "1"))
	runs := objects(list["runs"])
	if err != nil || len(runs) == 0 {
		return object{}, err
	}
	id := textAt(runs[0], "id")
	r, err := c.run(ctx, id)
	if err != nil {
		return nil, err
	}
	for _, finding := range objects(r["findings"]) {
		if textAt(finding, "rule") != ruleID || textAt(finding, "target", "name") != target {
			continue
		}
		example := only(callAt(r, textAt(finding, "call")), "code", "layers")
		maps.Copy(example, only(r, "version", "start", "page", "trace_url"))
		maps.Copy(example, only(finding, "call", "message", "fix"))
		example["run_id"] = id
		return example, nil
	}
	return object{}, nil
}

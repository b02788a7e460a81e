package mcpserver

// The JSON names are those of the API's parameters, and the jsonschema tags describe them to the model.

type period struct {
	Range string `json:"range,omitempty" jsonschema:"15m, 1h, 24h, 7d, 30d or all (the default)"`
	From  string `json:"from,omitempty" jsonschema:"RFC 3339; in place of range"`
	To    string `json:"to,omitempty" jsonschema:"RFC 3339; excluded"`
}

type scoped struct {
	period
	Service     string            `json:"service,omitempty"`
	Environment string            `json:"environment,omitempty"`
	Version     string            `json:"version,omitempty"`
	Team        string            `json:"team,omitempty"`
	User        string            `json:"user,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
}

type findingArguments struct {
	scoped
	Rule     string `json:"rule,omitempty" jsonschema:"a rule's id, such as nested-retries"`
	Target   string `json:"target,omitempty" jsonschema:"a model's or a tool's name"`
	Severity string `json:"severity,omitempty" jsonschema:"critical or warning"`
	Limit    int    `json:"limit,omitempty" jsonschema:"1 to 10; 5 by default"`
}

type runListArguments struct {
	scoped
	Rule   string `json:"rule,omitempty" jsonschema:"only runs with a finding of this rule"`
	Target string `json:"target,omitempty" jsonschema:"only runs that called this model or tool"`
	Sort   string `json:"sort,omitempty" jsonschema:"start (the default), waste, cost, retries, multiplication or duration; highest first"`
	Limit  int    `json:"limit,omitempty" jsonschema:"10 by default"`
}

type runArguments struct {
	ID   string `json:"id" jsonschema:"a run's id, which is its trace id"`
	Call int    `json:"call,omitempty" jsonschema:"show only this call, from 1, with its attempts"`
}

type costArguments struct {
	scoped
	By    string `json:"by,omitempty" jsonschema:"service (the default), environment, version, team, user, model, tool or label.KEY"`
	Sort  string `json:"sort,omitempty" jsonschema:"cost (the default) or waste"`
	Limit int    `json:"limit,omitempty" jsonschema:"groups to name; the others are added up as one; 20 by default"`
}

type releaseArguments struct {
	period
	Service     string `json:"service,omitempty"`
	Environment string `json:"environment,omitempty"`
	A           string `json:"a,omitempty" jsonschema:"the earlier version"`
	B           string `json:"b,omitempty" jsonschema:"the later version"`
}

type policyArguments struct {
	scoped
	Target          string `json:"target,omitempty" jsonschema:"change only the calls of this model or tool"`
	Layer           string `json:"layer,omitempty" jsonschema:"the only layer that may retry: outermost, innermost, or one such as sdk or app"`
	Budget          *int   `json:"budget,omitempty" jsonschema:"retries that a run may make"`
	StopOnPermanent bool   `json:"stop_on_permanent,omitempty" jsonschema:"do not retry a failure that cannot pass"`
	BreakerAfter    int    `json:"breaker_after,omitempty" jsonschema:"open a breaker after this many failed calls"`
	Cooldown        string `json:"cooldown,omitempty" jsonschema:"how long the breaker stays open, such as 30s"`
	LoopRounds      int    `json:"loop_rounds,omitempty" jsonschema:"stop a loop after this many rounds"`
	Resume          bool   `json:"resume,omitempty" jsonschema:"resume a failed job instead of starting it over"`
}

type billArguments struct {
	period
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
}

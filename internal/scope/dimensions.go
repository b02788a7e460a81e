package scope

// Scope picks runs by any of its fields, or says where one run belongs. The JSON names are those of the API.
type Scope struct {
	Service string `json:"service,omitempty"`
	User    string `json:"user,omitempty"`
	Tags
}

// Tags are the part of a scope that a run holds beside its service and user.
type Tags struct {
	Environment string `json:"environment,omitempty"`
	Version     string `json:"version,omitempty"`
	Team        string `json:"team,omitempty"`
	Labels      Labels `json:"labels,omitempty"`
}

// A Dimension is one field of a scope. A new one is a field of Tags and an entry in Dimensions:
// storage, filters, forms and the config follow from these.
type Dimension struct {
	// Key names it in an address, the API and the config.
	Key, Title string
	// Attributes hold it in telemetry. The first that a run has wins.
	Attributes []string
	// ofService marks what is read only from the run's own service, as a gateway has a version of its own.
	ofService bool
	field     func(*Scope) *string
}

// The keys of the dimensions that other packages treat apart.
const (
	Service = "service"
	Version = "version"
	User    = "user"
)

// Dimensions are in the order in which they are shown.
var Dimensions = []Dimension{
	{Key: Service, Title: "Service", field: func(s *Scope) *string { return &s.Service }},
	{
		Key: "environment", Title: "Environment", ofService: true, field: func(s *Scope) *string { return &s.Environment },
		Attributes: []string{"deployment.environment.name", "deployment.environment", "langfuse.environment"},
	},
	{
		Key: Version, Title: "Version", ofService: true, field: func(s *Scope) *string { return &s.Version },
		Attributes: []string{"service.version", "langfuse.release", "langfuse.version", "vcs.ref.head.revision"},
	},
	{
		Key: "team", Title: "Team", ofService: true, field: func(s *Scope) *string { return &s.Team },
		Attributes: []string{"retrylens.team", "service.namespace"},
	},
	{
		Key: User, Title: "User", field: func(s *Scope) *string { return &s.User },
		Attributes: []string{
			"user.id", "enduser.id", "langfuse.user.id", "ai.telemetry.metadata.userId", "traceloop.association.properties.user_id",
			"user.hash", "enduser.pseudo.id",
		},
	},
}

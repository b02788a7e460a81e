package budget

// Covers reports whether the budget can apply to a service. Programs reach it through query.TriggerChange.
//
// Deprecated: use Scope.Covers.
func (b *Budget) Covers(service string) bool { return b.Service == "" || b.Service == service }

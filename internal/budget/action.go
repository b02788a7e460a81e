package budget

// Action is what becomes of a request that a spent budget stands against.
type Action string

// The actions. Each also alerts.
const (
	Alert Action = "alert"
	// Observe lets the request pass, and marks it as one that Block would have refused.
	Observe Action = "observe"
	Block   Action = "block"
)

// Actions lists them all.
var Actions = []Action{Alert, Observe, Block}

// Decides reports whether requests are held against the budget before they are sent.
func (b *Budget) Decides() bool { return b.Action == Observe || b.Action == Block }

// SparesFirstAttempts reports whether the budget stands only against repeats, so that healthy
// traffic goes on through a storm.
func (b *Budget) SparesFirstAttempts() bool {
	return b.Metric != Cost && b.Metric != Waste && b.Window() > 0
}

// Holds reports whether a request for the model can be refused. A run or task that has spent its
// budget is done whatever it spent it on, but a window on one model leaves the others alone.
func (b *Budget) Holds(model string) bool { return b.AimsAt(model) || b.Window() == 0 }

// Refuses reports whether a request may not follow what was spent. A repeat is refused once the
// limit is reached, and a first attempt, unless it is the cost that is limited, once it is passed.
func (b *Budget) Refuses(spent Spend, repeat bool) bool {
	used := b.Metric.Of(spent)
	switch over := used.Cmp(b.Limit); {
	case over < 0:
		return false
	case b.Metric == Cost:
		return true
	case repeat:
		// A limit of $0 on waste leaves room for the retries that cost nothing.
		return used.IsPositive() || b.Metric == Retries
	default:
		return over > 0 && !b.SparesFirstAttempts()
	}
}

package evidence

// What the record of a model request says of the budgets and stops that stood against it.
const (
	// BlockedBy is the id of the budget or stop that refused the request. Nothing was sent.
	BlockedBy = "retrylens.blocked.by"
	// ObservedBy holds, with spaces between, the ids of the observing budgets that would have refused it.
	ObservedBy = "retrylens.blocked.observed_by"
	// BlockedWhy is a sentence that names the budget and its use, or the stop and its reason.
	BlockedWhy = "retrylens.blocked.why"
)

// BlockedCode is the code of a refusal. Some clients pass on only the message, so there the reason
// stands between the code and BlockedEnd.
const (
	BlockedCode = "retrylens_blocked"
	BlockedEnd  = "The request was not sent."
)

// Relayed is "true" on a hook's model request that came through the relay of `retrylens run`, which can block.
const Relayed = "retrylens.relayed"

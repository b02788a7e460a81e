package cases

import "time"

// State says how far a case is settled.
type State string

// The states. Only an audit makes a case Withdrawn.
const (
	Open        State = "open"
	Happened    State = "happened"
	NotHappened State = "not_happened"
	Duplicated  State = "duplicated"
	Compensated State = "compensated"
	NotAWrite   State = "not_a_write"
	Withdrawn   State = "withdrawn"
)

// Decidable lists the states that a person can choose.
var Decidable = []State{Open, Happened, NotHappened, Duplicated, Compensated, NotAWrite}

// Decision is what a person made of a case. Choosing Open reopens it, or only adds a note.
type Decision struct {
	State State  `json:"state"`
	Note  string `json:"note"`
	// By is empty where the server knows no names.
	By string    `json:"by,omitempty"`
	At time.Time `json:"at"`
}

// Seen names a case as someone saw it. With an empty Version it means the case as it is now.
type Seen struct {
	ID      string `json:"id"`
	Version string `json:"version"`
}

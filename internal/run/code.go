package run

import "strconv"

// Code is a place in the user's own source. File is relative to their project.
type Code struct {
	File     string `json:"file"`
	Line     int    `json:"line"`
	Function string `json:"function"`
}

// String writes the place as editors and terminals read it, as in "agent.py:14".
func (c *Code) String() string { return c.File + ":" + strconv.Itoa(c.Line) }

// InWords also names the function, where it has a name.
func (c *Code) InWords() string {
	if c.Function == "" || c.Function[0] == '<' {
		return c.String()
	}
	return c.String() + " in " + c.Function
}

// Where says which code is behind a layer, and is empty when that is not known.
func (l *Layer) Where() string {
	switch {
	case l.Code == nil && l.Wraps == nil:
		return ""
	case l.Code == nil:
		return "around " + l.Wraps.InWords()
	case l.Wraps != nil:
		return "around " + l.Wraps.InWords() + ", called at " + l.Code.String()
	case l.Library != "":
		return "called at " + l.Code.InWords()
	}
	return "at " + l.Code.InWords()
}

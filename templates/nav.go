package templates

// section is an entry of the navigation.
type section struct {
	Name, Path string
}

var sections = []section{
	{"Overview", "/"},
	{"Runs", "/runs"},
	{"Findings", "/findings"},
	{"Cases", "/cases"},
	{"Breakers", "/breakers"},
	{"Tools", "/tools"},
	{"Bills", "/bills"},
	{"Alerts", "/alerts"},
	{"What if", "/what-if"},
	{"Setup", "/setup"},
}

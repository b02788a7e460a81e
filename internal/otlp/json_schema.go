package otlp

// message maps the JSON names of an OTLP message to its protobuf fields. Fields that no
// audit reads are left out. Names are in lower case without underscores, which covers both
// traceId and trace_id.
type message map[string]field

type field struct {
	number int
	kind   fieldKind
	of     message
}

type fieldKind int

const (
	nested fieldKind = iota
	repeated
	// records is repeated too, but an error in one of them rejects only that one.
	records
	textField
	idField
	bytesField
	boolField
	intField
	enumField
	timeField
	doubleField
)

// unreadable is a field number that OTLP does not use. It carries the reason why a record's
// JSON could not be translated.
const unreadable = 1<<29 - 1

var enums = map[string]uint64{
	"SPAN_KIND_UNSPECIFIED": 0, "SPAN_KIND_INTERNAL": 1, "SPAN_KIND_SERVER": 2,
	"SPAN_KIND_CLIENT": 3, "SPAN_KIND_PRODUCER": 4, "SPAN_KIND_CONSUMER": 5,
	"STATUS_CODE_UNSET": 0, "STATUS_CODE_OK": 1, "STATUS_CODE_ERROR": 2,
}

var anyValue, keyValue = valueMessages()

func valueMessages() (value, pair message) {
	value = message{
		"stringvalue": {1, textField, nil}, "boolvalue": {2, boolField, nil}, "intvalue": {3, intField, nil},
		"doublevalue": {4, doubleField, nil}, "bytesvalue": {7, bytesField, nil},
	}
	pair = message{"key": {1, textField, nil}, "value": {2, nested, value}}
	value["arrayvalue"] = field{5, nested, message{"values": {1, repeated, value}}}
	value["kvlistvalue"] = field{6, nested, message{"values": {1, repeated, pair}}}
	return value, pair
}

var span = message{
	"traceid": {1, idField, nil}, "spanid": {2, idField, nil}, "tracestate": {3, textField, nil},
	"parentspanid": {4, idField, nil}, "name": {5, textField, nil}, "kind": {6, enumField, nil},
	"starttimeunixnano": {7, timeField, nil}, "endtimeunixnano": {8, timeField, nil},
	"attributes": {9, repeated, keyValue}, "droppedattributescount": {10, intField, nil},
	"events": {11, repeated, message{
		"timeunixnano": {1, timeField, nil}, "name": {2, textField, nil}, "attributes": {3, repeated, keyValue},
	}},
	"links":  {13, repeated, message{"traceid": {1, idField, nil}, "attributes": {4, repeated, keyValue}}},
	"status": {15, nested, message{"message": {2, textField, nil}, "code": {3, enumField, nil}}},
}

var logRecord = message{
	"timeunixnano": {1, timeField, nil}, "body": {5, nested, anyValue}, "attributes": {6, repeated, keyValue},
	"traceid": {9, idField, nil}, "spanid": {10, idField, nil},
	"observedtimeunixnano": {11, timeField, nil}, "eventname": {12, textField, nil},
}

// groups is the list of resources in a request, with the old names that Tempo still writes.
func groups(noun, recordsName string, record message) field {
	scope := field{1, nested, message{"name": {1, textField, nil}, "version": {2, textField, nil}}}
	scopes := field{2, repeated, message{
		"scope": scope, "instrumentationlibrary": scope, recordsName: {2, records, record},
	}}
	return field{1, repeated, message{
		"resource":     {1, nested, message{"attributes": {1, repeated, keyValue}}},
		"scope" + noun: scopes, "instrumentationlibrary" + noun: scopes,
	}}
}

var requests = map[Signal]message{
	Traces:  {"resourcespans": groups("spans", "spans", span), "batches": groups("spans", "spans", span)},
	Logs:    {"resourcelogs": groups("logs", "logrecords", logRecord)},
	Metrics: {"resourcemetrics": {1, repeated, nil}},
}

// lookUp finds a field by its JSON name in any letter case.
func (m message) lookUp(name string) (field, bool) {
	var buffer [32]byte
	folded := buffer[:0]
	for _, c := range []byte(name) {
		if c != '_' {
			folded = append(folded, c|0x20)
		}
	}
	f, ok := m[string(folded)]
	return f, ok
}

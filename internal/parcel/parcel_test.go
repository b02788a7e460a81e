package parcel_test

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/parcel"
)

// anyRecord draws from few values, so that records repeat each other in every way that is packed.
var anyRecord = rapid.Custom(func(t *rapid.T) evidence.Record {
	text := rapid.SampledFrom([]string{"", "a", "b", "é\x00", strings.Repeat("long", 40)})
	attrs := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) evidence.Attr {
		return evidence.Attr{Key: rapid.SampledFrom([]string{"", "k"}).Draw(t, "key"), Value: text.Draw(t, "value")}
	}), 0, 3)
	event := rapid.Custom(func(t *rapid.T) evidence.Event {
		return evidence.Event{Name: text.Draw(t, "name"), Time: rapid.Int64().Draw(t, "time"), Attrs: attrs.Draw(t, "attrs")}
	})
	small := rapid.ByteRange(0, 3)
	return evidence.Record{
		Kind: evidence.Kind(small.Draw(t, "kind")), Trace: evidence.TraceID{small.Draw(t, "trace")},
		ID: evidence.SpanID{rapid.Byte().Draw(t, "id")}, Parent: evidence.SpanID{rapid.Byte().Draw(t, "parent")}, Revision: small.Draw(t, "revision"),
		Name: text.Draw(t, "name"), SpanKind: evidence.SpanKind(rapid.Byte().Draw(t, "span kind")), Status: evidence.Status(small.Draw(t, "status")),
		Start: rapid.Int64().Draw(t, "start"), End: rapid.Int64().Draw(t, "end"), Message: text.Draw(t, "message"), TraceState: text.Draw(t, "state"),
		Origin: evidence.Origin{
			Service: text.Draw(t, "service"), Instance: text.Draw(t, "instance"), Language: text.Draw(t, "language"),
			Scope: text.Draw(t, "scope"), ScopeVersion: text.Draw(t, "version"), Resource: attrs.Draw(t, "resource"),
		},
		Attrs: attrs.Draw(t, "attrs"), Events: rapid.SliceOfN(event, 0, 2).Draw(t, "events"),
	}
})

func TestRecordsOpenAsTheyWerePackedWithoutCopies(t *testing.T) {
	var opener parcel.Opener
	for seed, size := range []int{1, 2, 5, 5, 40, 40, 300, 3000} {
		records := rapid.SliceOfN(anyRecord, size, size).Example(seed)
		parcels := parcel.Pack(records)
		for first := range byte(4) {
			var want []evidence.Record
			for _, r := range records {
				isCopy := func(o evidence.Record) bool { return o.ID == r.ID && o.Kind == r.Kind && o.Revision == r.Revision }
				if r.Trace[0] == first && !slices.ContainsFunc(want, isCopy) {
					want = append(want, r)
				}
			}
			got := opener.Open(slices.DeleteFunc(slices.Clone(parcels), func(p parcel.Parcel) bool { return p.Trace[0] != first }))
			if !cmp.Equal(want, got.Records, cmpopts.EquateEmpty()) || got.Cut {
				t.Fatalf("seed %d, cut %v: %.2000s", seed, got.Cut, cmp.Diff(want, got.Records, cmpopts.EquateEmpty()))
			}
		}
	}
}

func TestARunIsCutOnlyPastTheLimit(t *testing.T) {
	records := make([]evidence.Record, parcel.MaxRunRecords+1)
	for i := range records {
		binary.BigEndian.PutUint64(records[i].ID[:], uint64(i))
	}
	var opener parcel.Opener
	full := parcel.Pack(records[:parcel.MaxRunRecords])
	if got := opener.Open(slices.Concat(full, full[:1])); got.Cut || len(got.Records) != parcel.MaxRunRecords {
		t.Errorf("at the limit, with copies: %d records, cut %v", len(got.Records), got.Cut)
	}
	if got := opener.Open(parcel.Pack(records)); !got.Cut || len(got.Records) != parcel.MaxRunRecords {
		t.Errorf("past it: %d records, cut %v", len(got.Records), got.Cut)
	}
}

func FuzzADamagedParcelIsCutShort(f *testing.F) {
	whole := parcel.Pack(rapid.SliceOfN(anyRecord, 20, 20).Example(1))[0]
	f.Add(whole.Texts, whole.Numbers[:len(whole.Numbers)-1])
	f.Add(whole.Texts[:len(whole.Texts)/2], whole.Numbers)
	f.Add("\x01\x01\x01\x01\xff\x01\x00", "\x09")
	f.Fuzz(func(t *testing.T, texts, numbers string) {
		damaged := whole
		damaged.Texts, damaged.Numbers = texts, numbers
		got := new(parcel.Opener).Open([]parcel.Parcel{damaged})
		shortened := strings.HasPrefix(whole.Texts, texts) && strings.HasPrefix(whole.Numbers, numbers) && damaged.Size() < whole.Size()
		if len(got.Records) > int(whole.Records) || shortened && !got.Cut {
			t.Errorf("%d of %d records, cut %v", len(got.Records), whole.Records, got.Cut)
		}
	})
}

package store_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/parcel"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
)

func openAt(t *testing.T, dsn string) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestEvidenceReadsBackUnchanged(t *testing.T) {
	s := openAt(t, enginetest.DSN(t))
	attrs := evidence.Attrs{{Key: "empty"}, {Key: "long", Value: strings.Repeat("é\x00'\\", 9000)}}
	want := []evidence.Record{{
		Kind: evidence.Tap, Trace: evidence.TraceID{1}, ID: evidence.SpanID{0, 2}, Parent: evidence.SpanID{3}, Revision: 4,
		Name: "POST", SpanKind: evidence.Client, Start: 5, End: 1 << 62, Status: evidence.Error, Message: "no", TraceState: "ot=th:8",
		Origin: evidence.Origin{Service: "shop", Instance: "a", Language: "go", Scope: "b", ScopeVersion: "1", Resource: attrs},
		Attrs:  attrs, Events: []evidence.Event{{Name: "exception", Time: 6, Attrs: attrs}, {Name: "bare"}},
	}}
	touch, err := s.Commit(t.Context(), parcel.Pack(append(want, evidence.Record{Kind: evidence.Log})), store.Live, time.Now())
	if err := errors.Join(err, s.WritePieces(t.Context(), touch.Pieces)); err != nil {
		t.Fatal(err)
	}
	got, err := s.Evidence(t.Context(), want[0].Trace)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%.800s", err, diff)
	}
}

func TestRetentionCountsFromArrival(t *testing.T) {
	s := openAt(t, enginetest.DSN(t))
	for name, ago := range map[string]time.Duration{"old arrival": 10 * 24 * time.Hour, "old span": 0} {
		if _, err := s.Commit(t.Context(), parcel.Pack([]evidence.Record{{Name: name, Start: 1}}), store.Import, time.Now().Add(-ago)); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(s.SetRetention(t.Context(), store.Retention{EvidenceDays: 30, RunDays: 400}),
		s.SetRetention(t.Context(), store.Retention{EvidenceDays: 7, RunDays: 400})); err != nil {
		t.Fatal(err)
	}
	var names []string
	for deadline := time.Now().Add(time.Minute); len(names) != 1 && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if err := s.Conn.QueryRow(t.Context(), "SELECT groupArray(extract(texts, 'old [a-z]+')) FROM evidence").Scan(&names); err != nil {
			t.Fatal(err)
		}
	}
	if !cmp.Equal(names, []string{"old span"}) {
		t.Errorf("kept %q", names)
	}
}

func TestNewerDataIsRefused(t *testing.T) {
	dsn := enginetest.DSN(t)
	if err := openAt(t, dsn).Conn.Exec(t.Context(), "INSERT INTO migrations (version_id, is_applied) VALUES (9999, 1)"); err != nil {
		t.Fatal(err)
	}
	if _, err := store.Open(t.Context(), dsn); !errors.Is(err, store.ErrNewerData) {
		t.Errorf("got %v", err)
	}
}

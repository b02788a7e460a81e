package store

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

const (
	// ClaimsLast is how long a change is remembered.
	ClaimsLast = 7 * 24 * time.Hour
	// claimPatience is how long a claim holds up later ones. Its server may have died.
	claimPatience = time.Minute
)

// A Claim is the turn, among all replicas, to make a change under a name. End or withdraw it.
type Claim struct {
	// Earlier is what was done under the name before.
	Earlier Precedent

	store    *Store
	name, by string
	token    uint64
}

// A Precedent sums up the changes under a name. It is zero if there was none.
type Precedent struct {
	// At and By are those of the last.
	At time.Time
	By string
	// Answer is empty if none has ended with one.
	Answer []byte
}

// claimName keeps what a name says out of the table.
func claimName(name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(name))) }

// Claim waits until the earlier claims of the name are over. One that outlasts the wait counts as a change.
func (s *Store) Claim(ctx context.Context, name, by string) (*Claim, error) {
	c := &Claim{store: s, name: claimName(name), by: by, token: rand.Uint64()}
	if err := c.write(ctx, "begun", time.Now(), nil); err != nil {
		return nil, err
	}
	for wait := 10 * time.Millisecond; ; wait = min(2*wait, time.Second) {
		var busy bool
		var err error
		if c.Earlier, busy, err = s.changesBefore(ctx, c.name, c.token); err != nil {
			c.Withdraw(ctx)
			return nil, err
		}
		if !busy {
			return c, nil
		}
		time.Sleep(wait)
	}
}

// LastChange is when the last change under the name ended, or zero.
func (s *Store) LastChange(ctx context.Context, name string) (time.Time, error) {
	earlier, _, err := s.changesBefore(ctx, claimName(name), 0)
	return earlier.At, err
}

func (s *Store) changesBefore(ctx context.Context, name string, token uint64) (earlier Precedent, busy bool, err error) {
	reached := false
	err = s.EachRow(ctx, func(rows driver.Rows) error {
		var other uint64
		var ended bool
		var p Precedent
		err := rows.Scan(&other, &ended, &p.At, &p.By, &p.Answer)
		switch reached = reached || other == token; {
		case reached:
		case !ended && time.Since(p.At) < claimPatience:
			busy = true
		case len(p.Answer) > 0 || len(earlier.Answer) == 0 && p.At.After(earlier.At):
			earlier = p
		}
		return err
	}, `SELECT token, toBool(max(step) = 'ended'), max(at), any(author), max(answer) FROM claims
		WHERE name = ? AND at > fromUnixTimestamp(toInt64(?))
		GROUP BY token HAVING max(step) != 'withdrawn' ORDER BY min(_block_number)`, name, time.Now().Add(-ClaimsLast).Unix())
	if err != nil {
		err = fmt.Errorf("read claims: %w", err)
	}
	return earlier, busy, err
}

// End records that the change was made or, with no answer, perhaps made.
func (c *Claim) End(ctx context.Context, answer []byte) { c.close(ctx, "ended", answer) }

// Withdraw records that nothing was changed.
func (c *Claim) Withdraw(ctx context.Context) { c.close(ctx, "withdrawn", nil) }

func (c *Claim) close(ctx context.Context, step string, answer []byte) {
	at := time.Now()
	// A replica whose clock is behind must still move the time on.
	if !at.After(c.Earlier.At) {
		at = c.Earlier.At.Add(time.Microsecond)
	}
	write := func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, claimPatience/4)
		defer cancel()
		return c.write(ctx, step, at, answer)
	}
	// The request that found ClickHouse away does not wait for it once more.
	if ctx.Err() != nil || write(ctx) != nil {
		c.store.retrying.Go(func() { c.store.Eventually(ctx, "record how a change ended", write) })
	}
}

func (c *Claim) write(ctx context.Context, step string, at time.Time, answer []byte) error {
	return c.store.Insert(ctx, "claims", Column{"name", []string{c.name}}, Column{"token", []uint64{c.token}}, Column{"step", []string{step}},
		Column{"at", []time.Time{at}}, Column{"author", []string{c.by}}, Column{"answer", [][]byte{answer}})
}

package app

import (
	"context"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/parcel"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/web"
)

// mostHeld bounds what an upload keeps in memory, scrubbed and packed.
const mostHeld = 128 << 20

// importWhole is Import for what cannot be read twice, nor be put on disk with its prompts. It stores
// nothing until read has ended well, since half a file would leave runs with too low figures.
func (a *App) importWhole(ctx context.Context, read func(use func([]evidence.Record) error) error) error {
	const packRecords, commitParcels = 5000, 1000
	var held []parcel.Parcel
	var waiting []evidence.Record
	size := 0
	err := read(func(records []evidence.Record) error {
		if waiting = append(waiting, records...); len(waiting) < packRecords {
			return nil
		}
		packed := parcel.Pack(waiting)
		if held, waiting, size = append(held, packed...), nil, size+parcel.Size(packed); size > mostHeld {
			return web.ErrTooMuchToHold
		}
		return nil
	})
	if err != nil {
		return err
	}
	for some := range slices.Chunk(append(held, parcel.Pack(waiting)...), commitParcels) {
		if _, err := a.Store.Commit(ctx, some, store.Import, time.Now()); err != nil {
			return err
		}
	}
	return a.drain(ctx)
}

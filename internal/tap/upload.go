package tap

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"
)

const (
	// readAhead is how much of a body is read and fingerprinted before it is forwarded, unless it
	// is a model's, whose name can stand at the end.
	readAhead = 1 << 20
	// ownHead is what any request may read ahead. Larger heads share maxHeads, and a request that
	// finds no room there is forwarded as it comes.
	ownHead  = 64 << 10
	maxHeads = 96 << 20
)

// room counts the bytes that the heads of all requests take.
type room struct {
	taken atomic.Int64
	limit int64
}

// An upload is a request's body, of which the head has been read.
type upload struct {
	// whole is set when the head is all of the body.
	whole bool
	// unsent is the head, until the upstream has it.
	unsent net.Buffers
	room   *room
	held   atomic.Int64
}

// readHead reads up to limit bytes of a request's body. The caller must call release.
func (u *upload) readHead(r *http.Request, limit int64) (head []byte, err error) {
	if r.ContentLength > 0 {
		// The spare byte lets a read find the end.
		limit = min(limit, r.ContentLength+1)
	}
	// A length is only a claim, so it does not decide alone how much is allocated.
	const growth = 8
	u.whole = r.ContentLength == 0
	for !u.whole && int64(len(head)) < limit {
		if len(head) == cap(head) {
			size := min(max(growth*int64(cap(head)), ownHead), limit)
			if size > ownHead && !u.hold(size) {
				break
			}
			head = append(make([]byte, 0, size), head...)
		}
		n, err := r.Body.Read(head[len(head):cap(head)])
		head = head[:len(head)+n]
		if u.whole = errors.Is(err, io.EOF); err != nil && !u.whole {
			return nil, err
		}
	}
	u.unsent = net.Buffers{head}
	return head, nil
}

func (u *upload) hold(size int64) bool {
	more := size - u.held.Load()
	if u.room.taken.Add(more) > u.room.limit {
		u.room.taken.Add(-more)
		return false
	}
	u.held.Store(size)
	return true
}

func (u *upload) release() { u.room.taken.Add(-u.held.Swap(0)) }

// body puts the head before the rest. A head that holds room calls digest once it is sent, and
// then gives the room back, since an answer can take minutes.
func (u *upload) body(rest io.Reader, digest func()) io.ReadCloser {
	if u.whole && u.held.Load() == 0 {
		// net/http knows this type, and sends it in one write with the headers.
		return io.NopCloser(bytes.NewReader(u.unsent[0]))
	}
	sent := readerFunc(func([]byte) (int, error) {
		go func() {
			digest()
			u.release()
		}()
		return 0, io.EOF
	})
	if u.whole {
		rest = http.NoBody
	}
	return io.NopCloser(io.MultiReader(&u.unsent, sent, rest))
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(buffer []byte) (int, error) { return f(buffer) }

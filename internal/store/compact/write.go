package compact

import (
	"encoding/binary"
	"math/bits"
	"time"
	"unsafe"

	"github.com/shopspring/decimal"
)

// Every run is written and few are read, so writing goes by offsets, which takes half the time of
// reflection. It only ever reads through a pointer, and only as the type that the codec was made from.

// anySlice has the layout of every slice.
type anySlice = []byte

func (s *stream) write(c *codec, at unsafe.Pointer) {
	switch c.kind {
	case flagKind: // Only true is ever written.
	case intKind:
		s.numbers.add(int64(*(*int)(at)))
	case int64Kind:
		s.numbers.add(*(*int64)(at))
	case floatKind:
		s.writeFloat(*(*float64)(at))
	case textKind:
		s.writeText(*(*string)(at))
	case timeKind:
		s.writeTime(*(*time.Time)(at))
	case decimalKind:
		s.writeDecimal(*(*decimal.Decimal)(at))
	case pointerKind:
		s.write(c.element, *(*unsafe.Pointer)(at))
	case sliceKind:
		slice := *(*anySlice)(at)
		s.shape.add(int64(len(slice)))
		for i := range uintptr(len(slice)) {
			s.write(c.element, unsafe.Add(unsafe.Pointer(unsafe.SliceData(slice)), i*c.element.size))
		}
	case structKind:
		present := c.present(at)
		s.writeList(c, present)
		for ; present != 0; present &= present - 1 {
			f := &c.fields[bits.TrailingZeros64(present)]
			s.write(f.codec, unsafe.Add(at, f.offset))
		}
	}
}

// present has a bit for each field of a struct that is not zero.
func (c *codec) present(of unsafe.Pointer) (present uint64) {
	for i := range c.fields {
		var set bool
		switch f, at := &c.fields[i], unsafe.Add(of, c.fields[i].offset); f.kind {
		case flagKind:
			set = *(*bool)(at)
		case intKind:
			set = *(*int)(at) != 0
		case int64Kind, floatKind:
			set = *(*int64)(at) != 0
		case textKind:
			set = *(*string)(at) != ""
		case timeKind:
			set = !(*time.Time)(at).IsZero()
		case decimalKind:
			set = !(*decimal.Decimal)(at).IsZero()
		case pointerKind:
			set = *(*unsafe.Pointer)(at) != nil
		case sliceKind:
			set = *(*anySlice)(at) != nil
		case structKind:
			set = f.present(at) != 0
		}
		if set {
			present |= 1 << i
		}
	}
	return present
}

// writeList writes the position of an earlier list, from 1, or else minus the number of tags, and the tags.
func (s *stream) writeList(c *codec, present uint64) {
	for i := range s.lists {
		if s.lists[i].of == c && s.lists[i].present == present {
			s.shape.add(int64(i + 1))
			return
		}
	}
	s.lists = append(s.lists, fieldList{of: c, present: present})
	s.shape.add(-int64(bits.OnesCount64(present)))
	for ; present != 0; present &= present - 1 {
		s.shape = binary.LittleEndian.AppendUint16(s.shape, c.fields[bits.TrailingZeros64(present)].tag)
	}
}

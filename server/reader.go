package server

import (
	"bytes"
	"unsafe"
)

// reader holds a connection's input and cuts it into requests, whose arguments point into it.
// Its memory follows the bytes that have arrived, never a length that a frame announces.
type reader struct {
	buf        []byte
	start, end int // buf[start:end] is not parsed yet
	partial    progress
	args       [][]byte
	requests   []Request
}

// space returns the room for the next read. It ends the life of earlier requests.
func (r *reader) space() []byte {
	pending, size := r.end-r.start, len(r.buf)
	switch {
	case pending == size:
		r.resize(max(restingBytes, 2*size))
	case r.end == size && size < burstBytes:
		r.resize(min(4*size, burstBytes))
	case size > burstBytes && pending < burstBytes:
		r.resize(burstBytes)
	case r.start > 0:
		r.start, r.end = 0, copy(r.buf, r.buf[r.start:r.end])
	}
	return r.buf[r.end:]
}

// shrink gives back what a burst needed.
func (r *reader) shrink() {
	if len(r.buf) > restingBytes && r.end-r.start < restingBytes {
		r.resize(restingBytes)
	}
}

func (r *reader) resize(size int) {
	buf := make([]byte, size)
	*r = reader{buf: buf, end: copy(buf, r.buf[r.start:r.end]), partial: r.partial}
}

// size returns the bytes of memory that the reader holds.
func (r *reader) size() int {
	return len(r.buf) + cap(r.args)*int(unsafe.Sizeof(r.buf)) + cap(r.requests)*int(unsafe.Sizeof(Request{}))
}

// next returns the whole requests that have arrived, up to the limits' batch.
// With an error, it returns the valid ones before it.
func (r *reader) next(limits *frameLimits) ([]Request, error) {
	r.args, r.requests = r.args[:0], r.requests[:0]
	for r.start < r.end && len(r.requests) < limits.batch {
		if whole, err := r.frame(r.buf[r.start:r.end], limits); !whole {
			return r.requests, err
		}
	}
	return r.requests, nil
}

// frame consumes the first frame of input and the copies of it that follow.
func (r *reader) frame(input []byte, limits *frameLimits) (whole bool, err error) {
	var size int
	first, inline := len(r.args), input[0] != '*'
	if inline {
		size, err = r.partial.line(input, limits)
	} else {
		size, err = r.array(input, limits)
	}
	if size == 0 {
		return false, err
	}
	r.partial = progress{}
	repeat := repeats(input, size)
	if inline {
		if r.args, err = splitInline(r.args, input[:size], limits); err != nil {
			return false, err
		}
	}
	if last := len(r.args); last > first {
		r.requests = append(r.requests, Request{r.args[first:last:last], repeat})
	}
	r.start += size * repeat
	return true, nil
}

// array slices out the arguments of a whole array. One that comes in pieces is checked as
// they arrive and sliced once at the end, so no byte is looked at more than twice.
func (r *reader) array(input []byte, limits *frameLimits) (size int, err error) {
	if r.partial.checked > 0 {
		if size, err = r.partial.array(input, limits, nil); size == 0 {
			return 0, err
		}
		r.partial = progress{}
	}
	return r.partial.array(input, limits, &r.args)
}

// repeats counts how often input starts with its first size bytes.
func repeats(input []byte, size int) int {
	const stride = 16
	end := size
	// Input that equals itself one frame further on consists of copies of that frame.
	same := func(n int) bool {
		return end+n <= len(input) && bytes.Equal(input[end:end+n], input[end-size:end-size+n])
	}
	// Frames of one pipeline mostly differ just before their last CRLF.
	if last := max(0, size-3); end+size > len(input) || input[end+last] != input[last] {
		return 1
	}
	for same(stride * size) {
		end += stride * size
	}
	for same(size) {
		end += size
	}
	return end / size
}

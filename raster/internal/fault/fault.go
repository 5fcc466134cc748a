// Package fault holds the errors that the decoders share.
package fault

import (
	"errors"
	"fmt"
	"io"

	"github.com/natprior/natprior/internal/ram"
)

// The kinds of error. Package raster exports and describes them.
var (
	ErrBroken      = errors.New("damaged")
	ErrUnsupported = errors.New("unsupported")
	ErrTooLarge    = errors.New("over the pixel limit")
)

// ErrTruncated is the error for a file that stops before its image does.
var ErrTruncated = Broken("the file ends before the image does")

// MaxPages limits the pages of a file, each of which costs a few kilobytes
// however small it is.
const MaxPages = 1_000_000

// ErrManyPages is the error for a file with more.
var ErrManyPages = Unsupported("it has more than %d pages; split it", MaxPages)

// Error is a reason to refuse a file.
type Error struct {
	Kind          error
	Format, Cause string
}

func (e Error) Error() string { return fmt.Sprintf("%v %s: %s", e.Kind, e.Format, e.Cause) }
func (e Error) Unwrap() error { return e.Kind }

// Broken returns an error for a file that violates its format.
func Broken(cause string, args ...any) error {
	return Error{Kind: ErrBroken, Cause: fmt.Sprintf(cause, args...)}
}

// Unsupported returns an error for a valid file that cannot be read.
func Unsupported(cause string, args ...any) error {
	return Error{Kind: ErrUnsupported, Cause: fmt.Sprintf(cause, args...)}
}

// Corrupt turns an error of another package's decoder into one of these.
func Corrupt(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return ErrTruncated
	}
	return Broken("%v", err)
}

// In names the format in err, if that is an Error without one.
func In(format string, err error) error {
	if e, ok := errors.AsType[Error](err); ok && e.Format == "" {
		e.Format = format
		return e
	}
	return err
}

// Short returns the error for a read that gave too little, for the reason err.
func Short(err error) error {
	if err == io.EOF {
		return ErrTruncated
	}
	return err
}

// Read returns n bytes from the given offset. It takes no memory for bytes
// that the file does not have.
func Read(r *io.SectionReader, offset, n int64) ([]byte, error) {
	return ReadWithSlack(r, offset, n, 0)
}

// ReadWithSlack is Read that leaves so much spare capacity.
func ReadWithSlack(r *io.SectionReader, offset, n, slack int64) ([]byte, error) {
	if offset < 0 || n < 0 || n > r.Size()-offset {
		return nil, ErrTruncated
	}
	if err := ram.Check(float64(n)); err != nil {
		return nil, err
	}
	buf := make([]byte, n, n+slack)
	if got, err := r.ReadAt(buf, offset); int64(got) < n {
		return nil, Short(err)
	}
	return buf, nil
}

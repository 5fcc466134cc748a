//go:build unix

package ram

import (
	"errors"
	"testing"
)

func TestCheck(t *testing.T) {
	if err := Check(2 * trifle); err != nil {
		t.Error(err)
	}
	if err := Check(1e18); !errors.Is(err, ErrShort) {
		t.Errorf("an exabyte: got %v", err)
	}
}

package kernel

import "testing"

func TestHalvesAreTheNearestOnes(t *testing.T) {
	for half := range uint16(0x7bff) {
		for _, half := range []uint16{half, half | 0x8000} {
			v, next := FromHalf(half), FromHalf(half+1)
			if ToHalf(v) != half || ToHalf(0.51*v+0.49*next) != half || ToHalf(0.49*v+0.51*next) != half+1 {
				t.Fatalf("between %g and %g", v, next)
			}
		}
	}
	if one, most := ToHalf(1), FromHalf(ToHalf(-1e9)); one != 0x3c00 || most != -65504 {
		t.Errorf("1 is %#x, and -1e9 became %g", one, most)
	}
}

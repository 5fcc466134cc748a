package prior

import (
	"bytes"
	"testing"
)

func TestDamagedTexturesAreRefused(t *testing.T) {
	for name, damage := range map[string]func(*Texture){
		"nothing":      func(*Texture) {},
		"planes":       func(x *Texture) { x.Planes = 3 },
		"no levels":    func(x *Texture) { x.Levels = nil },
		"rank":         func(x *Texture) { x.Levels[0].Rank++ },
		"empty class":  func(x *Texture) { x.Levels[0].Weights.Data[0] = 0 },
		"short wave":   func(x *Texture) { x.Waves[0].Sin = nil },
		"bits":         func(x *Texture) { x.Samples.Bits = 12 },
		"white":        func(x *Texture) { x.Samples.Bits, x.Samples.White = 8, 256 },
		"one quantile": func(x *Texture) { x.Quantiles.Cols = 1 },
	} {
		m, err := ReadFile("../synth/testdata/stripes-1.prior")
		if err != nil {
			t.Fatal(err)
		}
		damage(m.Params.(*Texture))
		if err := m.Write(new(bytes.Buffer)); (err == nil) != (name == "nothing") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

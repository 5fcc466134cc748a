package lossless

import (
	"github.com/natprior/natprior/codec/internal/rangecoder"
	"github.com/natprior/natprior/codec/internal/wire"
	"github.com/natprior/natprior/internal/kernel"
)

// code takes all planes through the coders. Those that hold only zeros take no part.
func (w *wavefront) code(p Planes) {
	w.start(p.Size)
	for i, symbols := range p.Symbols {
		if p.Tops[i] > 0 {
			w.codePlane(symbols, p.Stride, p.Tops[i])
		}
	}
}

func (w *wavefront) encode(p Planes) (data []byte) {
	for i := range w.coders {
		w.coders[i] = rangecoder.NewEncoder()
	}
	w.code(p)
	for i := range w.coders {
		data = wire.AppendSection(data, w.coders[i].Finish())
	}
	return data
}

func (w *wavefront) decode(p Planes, data []byte) error {
	from := &wire.Parser{Data: data, Failed: min(p.Size.X, p.Size.Y) < leastSide}
	for i := range w.coders {
		w.coders[i] = rangecoder.NewDecoder(from.Section())
	}
	err := from.Finish("a tile")
	if err == nil {
		w.code(p)
	}
	return err
}

// A Trainer finds gradients for a model, reusing its memory.
type Trainer struct{ wavefront }

// Learn codes the planes, whose symbols it changes, and returns the bits that a sample
// takes. It adds the gradients that the networks meet,
// as they adapt, to arrays that are shaped like the model's.
func (t *Trainer) Learn(m *Model, p Planes, gradient []kernel.Matrix) float64 {
	t.model, t.gradient, t.bits = m, gradient, 0
	for i, symbols := range p.Symbols {
		a := alphabetOf(symbols)
		a.toRanks(symbols)
		p.Tops[i] = a.top
	}
	t.code(p)
	return t.bits / float64(p.Size.X*p.Size.Y*len(p.Symbols))
}

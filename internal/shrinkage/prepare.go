package shrinkage

import (
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
)

// Prepared is a stack with the arrays that follow from its weights. Any
// number of passes may share it.
type Prepared struct {
	stack    *weights
	training bool
	bands    [][]preparedBand  // by stage and plane
	weightsT [][]kernel.Matrix // by stage and context
}

type preparedBand struct {
	*band
	centredGuide    kernel.Matrix
	poolBoth        kernel.Matrix // poolU + poolC
	response, power kernel.Matrix // DCT of the residual filters, and its square
	transposed      band          // for training; the residual is negated
}

// Prepare readies a stack for passes.
func Prepare(stack *prior.Stack) *Prepared { return prepare(stack, false) }

// prepare can also ready it for training, in which passes keep what they compute.
func prepare(stack *prior.Stack, training bool) *Prepared {
	s := weightsOf(stack)
	p := &Prepared{stack: s, training: training}
	for i := range s.stages {
		st := &s.stages[i]
		bands := make([]preparedBand, len(st.bands))
		for j := range bands {
			bands[j].band = &st.bands[j]
		}
		p.bands = append(p.bands, bands)
		p.weightsT = append(p.weightsT, make([]kernel.Matrix, len(st.contexts)))
		p.refresh(i)
	}
	return p
}

// refresh follows a change to the weights of one stage.
func (p *Prepared) refresh(stage int) {
	for j := range p.bands[stage] {
		b := &p.bands[stage][j]
		b.centredGuide.Resize(b.guide.Rows, b.guide.Cols)
		copy(b.centredGuide.Data, b.guide.Data)
		centreColumns(b.centredGuide)
		b.poolBoth.Resize(b.poolC.Rows, b.poolC.Cols)
		kernel.Combine(b.poolBoth.Data, b.poolC.Data, b.poolU.Data, 1, 1)
		b.response.Resize(patchPixels, b.residual.Cols)
		b.power.Resize(patchPixels, b.residual.Cols)
		kernel.Mul(b.response, cosines8(), b.residual)
		kernel.Product(b.power.Data, b.response.Data, b.response.Data)
		if !p.training {
			continue
		}
		t := &b.transposed
		transpose(&t.residual, b.residual)
		kernel.Scale(t.residual.Data, t.residual.Data, -1)
		transpose(&t.guide, b.centredGuide)
		transpose(&t.poolU, b.poolU)
		transpose(&t.poolC, b.poolC)
		transpose(&t.gate, b.gate)
		transpose(&t.mix, b.mix)
		transpose(&t.synthesis, b.synthesis)
	}
	if p.training {
		for k, c := range p.stack.stages[stage].contexts {
			transpose(&p.weightsT[stage][k], c.weights)
		}
	}
}

func transpose(dst *kernel.Matrix, src kernel.Matrix) {
	dst.Resize(src.Cols, src.Rows)
	kernel.TransposeTo(*dst, src)
}

// centreColumns takes each column's mean out of it.
func centreColumns(m kernel.Matrix) {
	sum := make([]float32, m.Cols)
	for i := range m.Rows {
		kernel.Axpy(sum, m.Row(i), 1)
	}
	for i := range m.Rows {
		kernel.Axpy(m.Row(i), sum, -1/float32(m.Rows))
	}
}

package lossless

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/npy"
	"github.com/natprior/natprior/prior"
)

// A network has two layers of rectified units, and gives the mixture of a sample. The last of its inputs, and
// of each hidden layer, is 1. It goes on learning from the samples that it has coded, so its backward pass is part
// of the format, and exact.
const (
	inputs  = signedInputs + 16
	hidden  = 32
	outputs = 16 // of which mixtureRows are used
	// A plane has the network for its number of guides.
	networks = 1 + maxGuides
	// networkSize counts the weights of one.
	networkSize = (inputs + hidden + outputs) * hidden
)

var widths = [...]int{inputs, hidden, hidden, outputs}

// A Model has the weights with which each network starts.
type Model struct{ weights []float32 }

// TableName is that of a Model's table in a prior.Coding2.
const TableName = "lossless"

// ModelOf returns the lossless part of a coding model, or nil if it has none.
func ModelOf(c *prior.Coding2) (*Model, error) {
	i := slices.IndexFunc(c.Tables, func(t prior.PackedTable) bool { return t.Name == TableName })
	if i < 0 {
		return nil, nil
	}
	weights := c.Tables[i].Floats
	if len(weights) != networks*networkSize ||
		slices.ContainsFunc(weights, func(w float32) bool { return !(exact.Abs(w) <= 4*maxWeight) }) {
		return nil, errors.New("table " + TableName + " has the wrong size or range")
	}
	return &Model{weights}, nil
}

// NewModel returns a model for training to start from.
func NewModel(rng *rand.Rand) *Model {
	m := &Model{make([]float32, networks*networkSize)}
	for i, layer := range m.Arrays() {
		deviation := []float64{0.7, 1, 0.1}[i%3] / math.Sqrt(float64(layer.Rows))
		for j := range layer.Data {
			layer.Data[j] = float32(deviation * rng.NormFloat64())
		}
		// The two components start with unlike scales.
		bias := layer.Row(hidden - 1)
		if i%3 == 2 {
			bias[2], bias[3] = 1.5, 0.3
		}
	}
	return m
}

// Table returns the model as it is stored.
func (m *Model) Table() prior.PackedTable {
	return prior.PackedTable{Name: TableName, Floats: m.weights}
}

// Arrays returns the layers of each network in turn, not copies.
func (m *Model) Arrays() (arrays []npy.Array) {
	for weights := range slices.Chunk(m.weights, networkSize) {
		for _, layer := range layersOf(weights) {
			arrays = append(arrays, npy.Array{Matrix: layer})
		}
	}
	return arrays
}

func layersOf(weights []float32) (layers [3]kernel.Matrix) {
	for i := range layers {
		layers[i] = kernel.View(widths[i], widths[i+1], weights[:widths[i]*widths[i+1]])
		weights = weights[widths[i]*widths[i+1]:]
	}
	return layers
}

// A learner is a network at work on the front.
type learner struct {
	weights, squares, gradient []float32
	layers, gradients          [3]kernel.Matrix
	// values has a row for each input, and for each unit of the layers. slopes has their gradients.
	values, slopes [4][]float32
	turned         []float32
	steps          int
}

func newLearner(start []float32) *learner {
	l := &learner{weights: slices.Clone(start), squares: make([]float32, networkSize),
		gradient: make([]float32, networkSize)}
	l.layers, l.gradients, l.turned = layersOf(l.weights), layersOf(l.gradient), make([]float32, hidden*front)
	for i, width := range widths {
		l.values[i], l.slopes[i] = make([]float32, width*front), make([]float32, width*front)
	}
	kernel.Fill(l.values[0][(inputs-1)*front:], 1)
	return l
}

// usedOutputs is mixtureRows, rounded up for multiply.
const usedOutputs = 8

func (l *learner) forward() []float32 {
	for i, w := range l.layers[:2] {
		multiply(l.values[i+1], w.Data, l.values[i], hidden, w.Rows, front, 1, hidden, 0)
		kernel.Fill(l.values[i+1][(hidden-1)*front:], 1)
	}
	multiply(l.values[3], l.layers[2].Data, l.values[2], usedOutputs, hidden, front, 1, outputs, exact.NoFloor)
	return l.values[3]
}

// backward takes the slopes of the outputs to the gradient.
func (l *learner) backward() {
	for i, w := range slices.Backward(l.layers[:]) {
		d := l.slopes[i+1]
		kernel.TransposeTo(kernel.View(front, w.Cols, l.turned), kernel.View(w.Cols, front, d))
		multiply(l.gradients[i].Data, l.values[i], l.turned, w.Rows, front, w.Cols, front, 1, exact.NoFloor)
		depth := []int{0, hidden, mixtureRows}[i]
		if i > 0 {
			multiply(l.slopes[i], w.Data, d, hidden, depth, front, w.Cols, 1, exact.NoFloor)
			kernel.WherePositive(l.slopes[i], l.slopes[i], l.values[i])
			clear(l.slopes[i][(hidden-1)*front:])
		}
	}
}

// The rate of learning falls from firstRate towards lastRate, half of the way in halfLife steps. The squares
// remember about squareMemory steps.
const firstRate, lastRate, halfLife, squareMemory = 2.5e-3, 6e-4, 300, 200

func (l *learner) descend() {
	l.steps++
	steps := float32(min(l.steps, 1<<20))
	rate := (lastRate + (firstRate-lastRate)/(1+steps/halfLife)) * min(steps/8, 1)
	descend(l.weights, l.squares, l.gradient, 1/min(steps, squareMemory), -rate)
}

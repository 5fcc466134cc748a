package prior

import (
	"errors"
	"fmt"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/npy"
)

// A Coding is a mixture of bases in the integer form of the first version of the .npi format.
// Package codec takes it too, and docs/npi-format-1.md gives the fields their meaning.
type Coding struct {
	CodingShape
	Tables []Table `json:"tables"`
	// Filter, unless nil, is run on the decoded image.
	Filter *Stack `json:"-"`
}

// CodingShape fixes the size of every table of a Coding.
type CodingShape struct {
	// Block is the side of the smallest blocks.
	Block int `json:"block"`
	// Classes has the number of classes for luma and for chroma, for each size
	// of block from the smallest up.
	Classes [2][]int `json:"classes"`
	// Hidden is the width of the context networks, and Summary the number of
	// their outputs from which coefficients' scales follow.
	Hidden  int `json:"hidden"`
	Summary int `json:"summary"`
	// Trellis has, for each state of the quantizer, the next state after an
	// even and after an odd level.
	Trellis [][2]int `json:"trellis"`
	// Confidence is how many observations the stored probabilities count for.
	Confidence int `json:"confidence"`
}

// A Table is a named matrix of integers: element (i, j) is
// Gain[i] * Data[i*Cols+j].
type Table struct {
	Name string `json:"name"`
	// Triangular says that the table is a stack of squares, each zero on and
	// below its diagonal. Those zeros are not stored.
	Triangular bool    `json:"triangular,omitzero"`
	Rows       int     `json:"rows"`
	Cols       int     `json:"cols"`
	Gain       []int32 `json:"-"`
	Data       []int8  `json:"-"`
}

// maxGain keeps gains exact as float32, in which they are stored.
const maxGain = 1 << 24

func (c *Coding) check() error {
	if c.Block < 2 || c.Block > MaxInputs {
		return fmt.Errorf("impossible block size %d", c.Block)
	}
	for _, t := range c.Tables {
		if t.Rows < 1 || t.Cols < 2 || len(t.Gain) != t.Rows || len(t.Data) != t.Rows*t.Cols {
			return fmt.Errorf("table %.40q does not have the size that it states", t.Name)
		}
		for _, gain := range t.Gain {
			if gain < 1 || gain > maxGain {
				return fmt.Errorf("table %.40q has an impossible gain", t.Name)
			}
		}
	}
	return nil
}

// stored returns the part of row i that a file holds.
func (t *Table) stored(i int) []int8 {
	row := t.Data[i*t.Cols:][:t.Cols]
	if t.Triangular {
		return row[i%t.Cols+1:]
	}
	return row
}

func init() { register(func() Params { return new(Coding) }) }

func (*Coding) architecture() string { return "coding/1" }

func (c *Coding) write(to *contents) {
	for _, t := range c.Tables {
		gain, packed := make([]float32, t.Rows), []int8(nil)
		for i := range gain {
			gain[i], packed = float32(t.Gain[i]), append(packed, t.stored(i)...)
		}
		to.arrays = append(to.arrays, Array{Name: t.Name + "_gain", Matrix: rowVector(gain)})
		to.others = append(to.others, npy.Bytes{Name: t.Name, Values: packed})
	}
	if c.Filter != nil {
		c.Filter.write(to)
	}
	to.add("coding", c)
}

func (c *Coding) read(from *source) error {
	if err := from.section("coding", c); err != nil {
		return err
	}
	room := 4 * from.Size
	for i := range c.Tables {
		t := &c.Tables[i]
		if t.Rows < 1 || t.Cols < 2 || int64(t.Rows) > room/int64(t.Cols) {
			return errors.New("its arrays are too small for its tables")
		}
		room -= int64(t.Rows * t.Cols)
		gain := kernel.NewMatrix(1, t.Rows)
		if err := from.Fill([]Array{{Name: t.Name + "_gain", Matrix: gain}}); err != nil {
			return err
		}
		t.Gain, t.Data = make([]int32, t.Rows), make([]int8, t.Rows*t.Cols)
		size := 0
		for i, g := range gain.Data {
			t.Gain[i], size = int32(min(max(g, 0), 2*maxGain)), size+len(t.stored(i))
		}
		if err := from.FillBytes(npy.Bytes{Name: t.Name, Values: t.Data[:size]}); err != nil {
			return err
		}
		// Rows move to their places from the last, so none is overwritten first.
		for i := t.Rows - 1; t.Triangular && i >= 0; i-- {
			row := t.stored(i)
			size -= len(row)
			copy(row, t.Data[size:])
			clear(t.Data[i*t.Cols:][:t.Cols-len(row)])
		}
	}
	if filter := string(from.sections["stack"]); filter == "" || filter == "null" {
		return nil
	}
	c.Filter = new(Stack)
	return c.Filter.read(from)
}

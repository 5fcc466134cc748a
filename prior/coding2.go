package prior

import (
	"errors"
	"fmt"
	"slices"

	"github.com/natprior/natprior/internal/npy"
)

// A Coding2 is what package codec compresses with: mixtures of bases for blocks of several sizes,
// the networks that say what to expect of a block, post-filters, and a network for lossless
// coding. That package and docs/npi-format.md give the fields their meaning.
type Coding2 struct {
	Coding2Shape
	Tables []PackedTable `json:"tables"`
	// Filters are run on the decoded image. They go from the quickest to the best.
	Filters []*Stack `json:"-"`
}

// Coding2Shape fixes the size of every table of a Coding2.
type Coding2Shape struct {
	// Cell is the side of the smallest blocks.
	Cell int `json:"cell"`
	// Blocks has the shapes for luma and for chroma, for each size of block from the smallest up.
	Blocks [2][]BlockShape `json:"blocks"`
	// Summary is the number of a network's outputs from which the coefficients' scales follow.
	Summary int `json:"summary"`
	// Confidence is how many observations the stored probabilities count for.
	Confidence int `json:"confidence"`
}

// A BlockShape describes the tables for blocks of one size.
type BlockShape struct {
	// Core is the side to which a block is reduced, and Functions the size of a basis for that.
	Core      int `json:"core"`
	Functions int `json:"functions"`
	// The border has so many Lines above a block and as many to its left, of Arm samples each.
	Lines int `json:"lines"`
	Arm   int `json:"arm"`
	// Classes predict a block from its border, and Copies take it from an earlier place.
	Classes int `json:"classes"`
	Copies  int `json:"copies"`
	// Energies and Hidden are the widths of the networks' first and later layers.
	Energies int `json:"energies"`
	Hidden   int `json:"hidden"`
}

// A PackedTable is a named part of a Coding2, in bytes and in floats. Either may be empty.
type PackedTable struct {
	Name string `json:"name"`
	// Sizes are the lengths of Bytes and Floats. Write sets them.
	Sizes  [2]int    `json:"sizes"`
	Bytes  []int8    `json:"-"`
	Floats []float32 `json:"-"`
}

// maxFilters is the most post-filters that a compressed file can choose among.
const maxFilters = 3

func init() { register(func() Params { return new(Coding2) }) }

func (*Coding2) architecture() string { return "coding/2" }

func (c *Coding2) check() error {
	if len(c.Filters) > maxFilters || slices.ContainsFunc(c.Filters, func(s *Stack) bool { return s.check() != nil }) {
		return errors.New("it has impossible post-filters")
	}
	return nil
}

// filterArrays returns the weights of post-filter i, under their names in the file.
func (c *Coding2) filterArrays(i int) []Array {
	arrays := c.Filters[i].Arrays()
	for k := range arrays {
		arrays[k].Name = fmt.Sprintf("filter%d_%s", i, arrays[k].Name)
	}
	return arrays
}

func (c *Coding2) write(to *contents) {
	sized, shapes := *c, []StackShape{}
	sized.Tables = slices.Clone(c.Tables)
	for i, t := range c.Tables {
		sized.Tables[i].Sizes = [2]int{len(t.Bytes), len(t.Floats)}
		if len(t.Bytes) > 0 {
			to.others = append(to.others, npy.Bytes{Name: t.Name, Values: t.Bytes})
		}
		if len(t.Floats) > 0 {
			to.arrays = append(to.arrays, Array{Name: t.Name + "_floats", Matrix: rowVector(t.Floats)})
		}
	}
	for i, filter := range c.Filters {
		shapes, to.arrays = append(shapes, filter.Shape()), append(to.arrays, c.filterArrays(i)...)
	}
	to.add("filters", shapes)
	to.add("coding", sized)
}

func (c *Coding2) read(from *source) error {
	var shapes []StackShape
	if err := errors.Join(from.section("coding", c), from.section("filters", &shapes)); err != nil {
		return err
	}
	room := from.Size
	for i := range c.Tables {
		t := &c.Tables[i]
		bytes, floats := int64(t.Sizes[0]), int64(t.Sizes[1])
		if bytes < 0 || floats < 0 || bytes > room || floats > (room-bytes)/4 {
			return errors.New("its arrays are too small for its tables")
		}
		room -= bytes + 4*floats
		t.Bytes, t.Floats = make([]int8, bytes), make([]float32, floats)
		if bytes > 0 {
			if err := from.FillBytes(npy.Bytes{Name: t.Name, Values: t.Bytes}); err != nil {
				return err
			}
		}
		if floats > 0 {
			if err := from.Fill([]Array{{Name: t.Name + "_floats", Matrix: rowVector(t.Floats)}}); err != nil {
				return err
			}
		}
	}
	if len(shapes) > maxFilters {
		return errors.New("it has too many post-filters")
	}
	for i, shape := range shapes {
		filter, err := NewStack(shape)
		if err != nil {
			return err
		}
		c.Filters = append(c.Filters, filter)
		if err := from.Fill(c.filterArrays(i)); err != nil {
			return err
		}
	}
	return nil
}

package jpeg

import (
	"bytes"
	"context"
	"slices"

	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/raster/internal/fault"
	"github.com/natprior/natprior/raster/internal/jpeg/dct"
)

// maxScans bounds the passes over a component, which cost time but almost no
// bytes. Encoders use fewer than twenty.
const maxScans = 100

// unitsPerJob trades the cost of starting a job against idle processors.
const unitsPerJob = 1024

var errCorrupt = fault.Broken("the image data is corrupt")

// A scan is one pass over some components.
type scan struct {
	members       []member
	columns, rows int // coding units
	// The scan holds the coefficients from first to last, shifted right by low.
	first, last int
	low         uint
	refines     bool
	progressive bool
	// Restart interval i is data[starts[i]:starts[i+1]].
	data     []byte
	starts   []int
	interval int
	// unterminated says that the file ends in the scan, with no marker.
	unterminated bool
	// short says that the last blocks were made up.
	short bool
}

// A member is a component as one scan sees it.
type member struct {
	*component
	across, down int // blocks in a coding unit
	dc, ac       *codeTable
}

func (d *decoder) readScan(header []byte) error {
	s, err := d.newScan(header)
	if err != nil {
		return err
	}
	units := s.columns * s.rows
	if s.interval = d.interval; s.interval == 0 {
		s.interval = units
	}
	intervals, inOrder := divideUp(units, s.interval), d.unstuff(s)
	switch {
	case len(s.starts) <= intervals && s.unterminated:
		return fault.ErrTruncated
	case len(s.starts) <= intervals || inOrder < intervals:
		return errCorrupt
	}
	perJob := divideUp(unitsPerJob, s.interval)
	err = parallel.Try(context.Background(), divideUp(intervals, perJob), func(_, job int) error {
		return s.readIntervals(job*perJob, min(intervals, (job+1)*perJob))
	})
	if err != nil && s.unterminated {
		return fault.ErrTruncated
	}
	d.Short = d.Short || s.short
	for _, m := range s.members {
		if err == nil && s.low == 0 {
			m.exact |= ^uint64(0) >> (63 - s.last + s.first) << s.first
		}
	}
	return err
}

func (d *decoder) newScan(header []byte) (s *scan, err error) {
	invalid := fault.Broken("a scan header is invalid")
	if len(header) < 6 || header[0] > 4 || len(header) != 4+2*int(header[0]) {
		return nil, invalid
	}
	s = &scan{last: 63, progressive: d.progressive}
	tail := header[len(header)-3:]
	if d.progressive {
		s.first, s.last, s.refines, s.low = int(tail[0]), int(tail[1]), tail[2] > 15, uint(tail[2]&15)
		if s.first > s.last || s.last > 63 || s.low > 13 || (s.first == 0) != (s.last == 0) ||
			(s.first > 0 && header[0] > 1) {
			return nil, invalid
		}
	}
	for spec := range slices.Chunk(header[1:len(header)-3], 2) {
		m := member{component: d.unusedComponent(s, spec[0])}
		if m.component == nil {
			return nil, invalid
		}
		m.across, m.down = m.component.across, m.component.down
		if s.first == 0 && !s.refines {
			m.dc, err = d.table(dcClass, spec[1]>>4)
		}
		if s.last > 0 && err == nil {
			m.ac, err = d.table(acClass, spec[1]&15)
		}
		if err == nil {
			err = d.startComponent(m.component)
		}
		if err != nil {
			return nil, err
		}
		s.members = append(s.members, m)
	}
	s.columns, s.rows = divideUp(d.Width, 8*d.across), divideUp(d.Height, 8*d.down)
	m := &s.members[0]
	if len(s.members) == 1 {
		s.columns, s.rows = divideUp(d.Width*m.across, 8*d.across), divideUp(d.Height*m.down, 8*d.down)
		m.across, m.down = 1, 1
	}
	return s, nil
}

// unusedComponent finds a component by its id, which some writers repeat.
func (d *decoder) unusedComponent(s *scan, id byte) *component {
	for i := range d.components {
		c := &d.components[i]
		if c.id == id && !slices.ContainsFunc(s.members, func(m member) bool { return m.component == c }) {
			return c
		}
	}
	return nil
}

func (d *decoder) startComponent(c *component) error {
	c.scans++
	if c.scans > maxScans {
		return fault.Unsupported("a component has more than %d scans", maxScans)
	} else if c.scans > 1 {
		return nil
	}
	switch c.steps = d.quant[c.quantTable]; {
	case c.steps == nil:
		return fault.Broken("a quantization table is missing")
	case d.progressive:
		c.levels = make([][64]int16, c.columns*c.rows)
	default:
		c.pix = ram.Make[uint8](64 * c.columns * c.rows)
	}
	return nil
}

// unstuff removes stuffed bytes and restart markers from the scan's data, in
// place, and moves to the marker that ends it. It returns how many intervals
// come before the first misnumbered marker.
func (d *decoder) unstuff(s *scan) (inOrder int) {
	data, end := d.data, d.pos
	s.data, s.starts, inOrder = data[:len(data)+Slack], []int{end}, 1
	for {
		n := bytes.IndexByte(data[d.pos:], 0xff)
		if n < 0 || d.pos+n+1 == len(data) {
			end += copy(data[end:], data[d.pos:])
			d.pos, s.unterminated = len(data), true
			break
		}
		end += copy(data[end:], data[d.pos:d.pos+n])
		d.pos += n
		if marker := data[d.pos+1]; marker == 0xff {
			d.pos++
			continue
		} else if marker == 0 {
			data[end] = 0xff
			end++
		} else if marker&^7 != firstRestart {
			break
		} else if s.starts = append(s.starts, end); inOrder+1 == len(s.starts) && int(marker&7) == (inOrder-1)%8 {
			inOrder++
		}
		d.pos += 2
	}
	s.starts = append(s.starts, end)
	return inOrder
}

// readIntervals decodes the restart intervals from first to just before last.
func (s *scan) readIntervals(first, last int) error {
	var block [64]int16
	for i := first; i < last; i++ {
		r := blockReader{bitReader: bitReader{data: s.data, pos: s.starts[i]}}
		for unit := i * s.interval; unit < min((i+1)*s.interval, s.columns*s.rows); unit++ {
			dc := r.dc
			s.readUnit(&r, unit%s.columns, unit/s.columns, &block)
			if r.passed(s.starts[i+1]) {
				return s.makeUp(unit, dc)
			} else if r.invalid {
				return errCorrupt
			}
		}
		// An interrupted copy can end in zeros, which are valid codes. They show
		// only by being left over.
		if s.unterminated && i+2 == len(s.starts) && !r.passed(s.starts[i+1]-2) {
			return errCorrupt
		}
	}
	return nil
}

// makeUp completes a scan whose data ends in the given unit, if that is among
// the very last: some cameras and phones drop a few bytes. The remaining blocks
// continue the colour of those before, or in a progressive scan stay as they are.
func (s *scan) makeUp(first int, dc [4]int16) error {
	units := s.columns * s.rows
	if first/s.interval != (units-1)/s.interval || units-first > max(2, min(s.columns, units/16)) {
		return errCorrupt
	}
	s.short = true
	for unit := first; unit < units && !s.progressive; unit++ {
		for i, m := range s.members {
			for block := range m.across * m.down {
				x, y := unit%s.columns*m.across+block%m.across, unit/s.columns*m.down+block/m.across
				dct.Inverse(m.pix[64*y*m.columns+8*x:], 8*m.columns, &[64]int16{dc[i]}, m.steps)
			}
		}
	}
	return nil
}

func (s *scan) readUnit(r *blockReader, column, row int, block *[64]int16) {
	for i := range s.members {
		m := &s.members[i]
		for y := row * m.down; y < (row+1)*m.down; y++ {
			for x := column * m.across; x < (column+1)*m.across; x++ {
				if s.progressive {
					r.readPart(&m.levels[y*m.columns+x], s, i)
					continue
				}
				*block = [64]int16{0: r.readDC(m.dc, i)}
				r.readAC(block, m.ac, 1, 63, 0)
				dct.Inverse(m.pix[64*y*m.columns+8*x:], 8*m.columns, block, m.steps)
			}
		}
	}
}

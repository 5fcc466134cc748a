package synth

import (
	"github.com/natprior/natprior/internal/kernel"
)

const (
	// jacobiDamping is best for the errors that a coarser grid cannot see.
	jacobiDamping = 0.8
	// Each grid takes smoothingSweeps in a cycle, and the coarsest coarsestSweeps.
	smoothingSweeps, coarsestSweeps = 2, 8
)

// A poisson is one grid of a multigrid solver of the screened Poisson equation
//
//	(4 + screening) u - Σ neighbours of u = f
//
// on a torus, or with nothing flowing over the edges.
type poisson struct {
	width, height int
	tiles         bool
	screening     float32
	// u and next have a border of one pixel.
	u, next, f matrix
	// free, if it has data, is 1 where u is sought and 0 where it is held at zero.
	free   matrix
	coarse *poisson
}

func newPoisson(width, height int, tiles bool, screening float32, free matrix) *poisson {
	p := &poisson{width: width, height: height, tiles: tiles, screening: screening, free: free,
		u: kernel.NewMatrix(height+2, width+2), next: kernel.NewMatrix(height+2, width+2),
		f: kernel.NewMatrix(height, width)}
	if screening >= 1 {
		return p
	}
	var coarseFree matrix
	if free.Data != nil {
		coarseFree = kernel.NewMatrix(shrunk(height, 1), shrunk(width, 1))
		kernel.Fill(coarseFree.Data, 1)
		for y := range height {
			row := coarseFree.Row(y / 2)
			for x, is := range free.Row(y) {
				row[x/2] *= is
			}
		}
	}
	p.coarse = newPoisson(shrunk(width, 1), shrunk(height, 1), tiles, 4*screening, coarseFree)
	return p
}

// row returns a row of u without its border.
func (p *poisson) row(y int) []float32 { return p.u.Row(y + 1)[1 : p.width+1] }

// solve sets u by so many V-cycles. They converge most slowly on the mean of a grid with odd sides.
func (p *poisson) solve(cycles int) {
	clear(p.u.Data)
	for cycle := range cycles {
		sweeps := coarsestSweeps
		if p.coarse != nil {
			residual := p.f
			if cycle > 0 {
				p.sweep(-4-p.screening, 1)
				residual = p.next.Slice(1, p.height+1, 1, p.width+1)
			}
			p.restrict(residual)
			p.coarse.solve(1)
			p.prolong()
			sweeps = smoothingSweeps
		}
		for range sweeps {
			p.sweep(1-jacobiDamping, jacobiDamping/(4+p.screening))
			p.u, p.next = p.next, p.u
		}
	}
}

func (p *poisson) fillBorder() {
	for y := range p.height {
		row := p.u.Row(y + 1)
		row[0], row[p.width+1] = row[1+inside(-1, p.width, p.tiles)], row[1+inside(p.width, p.width, p.tiles)]
	}
	copy(p.u.Row(0), p.u.Row(1+inside(-1, p.height, p.tiles)))
	copy(p.u.Row(p.height+1), p.u.Row(1+inside(p.height, p.height, p.tiles)))
}

// sweep sets next = centre u + around (Σ neighbours of u + f).
func (p *poisson) sweep(centre, around float32) {
	p.fillBorder()
	eachRow(p.height, p.width, func(y int) {
		next := p.next.Row(y + 1)[1 : p.width+1]
		stencil(next, p.u.Row(y+1), p.row(y-1), p.row(y+1), p.f.Row(y), centre, around)
		if p.free.Data != nil {
			kernel.Product(next, next, p.free.Row(y))
		}
	})
}

// restrict sets the coarse grid's f to the residual, filtered by [1 3 3 1] / 4.
func (p *poisson) restrict(residual matrix) {
	eachRow(p.coarse.height, 4*p.width, func(y int) {
		// The last pixel of an odd side has no partner, and its own neighbours have counted those of a torus.
		sum := make([]float32, p.width+3)
		for j, weight := range [...]float32{1, 3, 3, 1} {
			if at := 2*y + j - 1; at < p.height || j == 3 && at == p.height {
				kernel.Axpy(sum[1:p.width+1], residual.Row(inside(at, p.height, p.tiles)), weight/16)
			}
		}
		sum[0] = sum[1+inside(-1, p.width, p.tiles)]
		sum[p.width+1+p.width%2] = sum[1+inside(p.width, p.width, p.tiles)]
		row := p.coarse.f.Row(y)
		for x := range row {
			s := sum[2*x:][:4]
			row[x] = s[0] + s[3] + 3*(s[1]+s[2])
		}
	})
}

// prolong adds the coarse grid's u, by bilinear interpolation.
func (p *poisson) prolong() {
	c := p.coarse
	c.fillBorder()
	eachRow(p.height, p.width, func(y int) {
		between, wide := make([]float32, c.width+2), make([]float32, 2*c.width+2)
		kernel.Combine(between, c.u.Row(y/2+1), c.u.Row(y/2+y%2*2), 0.75, 0.25)
		kernel.Stretch(wide, between)
		if p.free.Data != nil {
			kernel.AddProduct(p.row(y), wide[1:], p.free.Row(y))
		} else {
			kernel.Axpy(p.row(y), wide[1:], 1)
		}
	})
}

package synth

import (
	"cmp"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/raster"
)

const (
	// The light is a polynomial of lightDegree, fitted to the means of lightBlocks x lightBlocks blocks.
	lightDegree, lightBlocks = 4, 8
	// The terms of a degree count from lightEvidence times the energy that the texture's own chance
	// gives them. Lower flattens large objects.
	lightEvidence = 4.0
	// maxLightGain bounds the change of contrast in the darkest and brightest parts.
	maxLightGain = 3
	// maxTint is the share of a trend that must be a change of hue for it to count as texture. Higher evens
	// out strongly coloured light, and turns a bed of red and yellow flowers orange.
	maxTint = 0.25
	// tiny keeps divisors from being zero.
	tiny = 1e-20
	// keptLight is how much of the light stays in the result's histograms, against the texture's own
	// deviation between blocks. It keeps the colours of an exemplar that is lit almost evenly.
	keptLight = 0.6
)

// A light is the slow change of brightness across the colour planes of a layer. A nil light is even.
type light struct {
	// terms has the coefficients of each plane: of polynomial i across and j down in row j, column i.
	// The first is the plane's mean.
	terms  []matrix
	planes []int // the indices of these in the layer
	// contrast is the power of the brightness to which the texture's contrast is proportional: 1 under
	// a lamp, and 0 for a height map that slopes.
	contrast float32
	// ranges has the lowest and the highest value of each plane under the light.
	ranges [][2]float32
	// kept is the share of the light that is too faint to show among the texture.
	kept float32
}

// polynomials returns, one a row, those that are orthonormal over the blocks, at the centres of n pixels.
// They are the Gram polynomials, by their recurrence.
func polynomials(n int) matrix {
	p := kernel.NewMatrix(lightBlocks, n)
	norm := func(k float64) float64 { return k / 2 * math.Sqrt((lightBlocks*lightBlocks-k*k)/(4*k*k-1)) }
	for i := range n {
		x, before, v := ((float64(i)+0.5)/float64(n)-0.5)*lightBlocks, 0.0, 1.0
		for k := range p.Rows {
			p.Row(k)[i] = float32(v)
			next := x * v
			if k > 0 {
				next -= norm(float64(k)) * before
			}
			before, v = v, next/norm(float64(k+1))
		}
	}
	return p
}

// surface returns a polynomial's values on a grid.
func surface(terms matrix, width, height int) matrix {
	rows, values := kernel.NewMatrix(terms.Rows, width), kernel.NewMatrix(height, width)
	kernel.Mul(rows, terms, polynomials(width))
	kernel.MulTA(values, polynomials(height), rows)
	return values
}

// blockMoments returns the mean and the variance of each block of a plane.
func blockMoments(plane matrix) (means, variances matrix) {
	means, variances = kernel.NewMatrix(lightBlocks, lightBlocks), kernel.NewMatrix(lightBlocks, lightBlocks)
	for b := range means.Data {
		i, j := b%lightBlocks, b/lightBlocks
		block := plane.Slice(j*plane.Rows/lightBlocks, (j+1)*plane.Rows/lightBlocks,
			i*plane.Cols/lightBlocks, (i+1)*plane.Cols/lightBlocks).Clone().Data
		means.Data[b] = meanOf(block)
		kernel.Affine(block, block, 1, -means.Data[b])
		variances.Data[b] = float32(kernel.SumOfSquares(block) / float64(len(block)))
	}
	return means, variances
}

// chanceEnergies returns what a texture gives each term by chance, as the terms of higher degrees than a
// light's show. Planks and stripes give more to those that change along one axis alone.
func chanceEnergies(energies matrix, floor float32) matrix {
	var all, across, down []float32
	for i, energy := range energies.Data {
		if x, y := i%lightBlocks, i/lightBlocks; x+y > lightDegree {
			all = append(all, energy)
			if y == 0 {
				across = append(across, energy)
			} else if x == 0 {
				down = append(down, energy)
			}
		}
	}
	chances, chance := kernel.NewMatrix(lightBlocks, lightBlocks), meanOf(all)+floor
	kernel.Fill(chances.Data, chance)
	for i := 1; i < lightBlocks; i++ {
		chances.Row(0)[i], chances.Row(i)[0] = max(chance, meanOf(across)), max(chance, meanOf(down))
	}
	return chances
}

// findLight returns the trend in the planes that their texture does not explain, or nil if there is none.
func findLight(planes []matrix, lit []int) *light {
	const blocks = lightBlocks * lightBlocks
	l, basis := &light{planes: lit}, polynomials(lightBlocks)
	energies, variances := kernel.NewMatrix(lightBlocks, lightBlocks), make([]float32, blocks)
	for _, i := range lit {
		terms, own := blockMoments(planes[i])
		kernel.Axpy(variances, own.Data, 1)
		kernel.Mul(own, basis, terms)
		kernel.MulTB(terms, own, basis)
		kernel.Scale(terms.Data, terms.Data, 1./blocks)
		kernel.AddProduct(energies.Data, terms.Data, terms.Data)
		l.terms = append(l.terms, terms)
	}
	// The blocks of a regular pattern differ by less than chance, but not by nothing.
	chances := chanceEnergies(energies, 1e-4*meanOf(variances)+tiny)
	var evidence [2 * lightBlocks]float32 // for each degree
	for i, energy := range energies.Data {
		if degree := i%lightBlocks + i/lightBlocks; degree <= lightDegree {
			evidence[degree] += energy / chances.Data[i] / float32(degree+1)
		}
	}
	for i := 1; i < blocks; i++ {
		doubt := lightEvidence / max(evidence[i%lightBlocks+i/lightBlocks], lightEvidence)
		for _, terms := range l.terms {
			terms.Data[i] *= 1 - doubt*doubt
		}
	}
	doubt := l.tint() / maxTint
	if doubt >= 1 || l.energy() == 0 {
		return nil
	}
	for _, terms := range l.terms {
		kernel.Scale(terms.Data[1:], terms.Data[1:], 1-doubt*doubt)
	}
	l.kept = min(1, keptLight*float32(math.Sqrt(float64(blocks*meanOf(chances.Data)/l.energy()))))
	brightness := make([]float32, blocks)
	for _, terms := range l.terms {
		kernel.Axpy(brightness, surface(terms, lightBlocks, lightBlocks).Data, 1)
	}
	// The slope of the logarithm of the deviation against that of the brightness.
	kernel.Log2(brightness, brightness, 1e-6)
	kernel.Log2(variances, variances, 1e-12)
	kernel.Affine(brightness, brightness, 1, -meanOf(brightness))
	l.contrast = min(max(kernel.Dot(brightness, variances)/2/(kernel.Dot(brightness, brightness)+1e-9), 0), 1)
	return l
}

// tint returns the share of the light's energy that neither a lamp nor a haze explains. These move all
// colours the same way, by the same share or by the same amount.
func (l *light) tint() float32 {
	lamp, haze := make([]float32, lightBlocks*lightBlocks-1), make([]float32, lightBlocks*lightBlocks-1)
	var squaredMean float32
	for _, terms := range l.terms {
		kernel.Axpy(lamp, terms.Data[1:], terms.Data[0])
		kernel.Axpy(haze, terms.Data[1:], 1)
		squaredMean += terms.Data[0] * terms.Data[0]
	}
	explained := max(kernel.Dot(lamp, lamp)/(squaredMean+tiny), kernel.Dot(haze, haze)/float32(len(l.terms)))
	return 1 - explained/(l.energy()+tiny)
}

// energy returns the variance of the light, summed over its planes.
func (l *light) energy() (sum float32) {
	for _, terms := range l.terms {
		sum += kernel.Dot(terms.Data[1:], terms.Data[1:])
	}
	return sum
}

// gains sets dst to the contrast of the texture in a row of brightnesses, against that at their mean.
// Where the gain is bounded, so are the brightnesses: else black would be lifted, and a dark colour stain.
func (l *light) gains(dst, brightness []float32, mean float32) {
	kernel.Scale(dst, brightness, 1/max(mean, 1e-6))
	kernel.Clamp(dst, dst, 1./maxLightGain, maxLightGain)
	kernel.Combine(brightness, brightness, dst, 1-l.contrast, l.contrast*mean)
	kernel.Log2(dst, dst, 0)
	kernel.Scale(dst, dst, l.contrast)
	kernel.Exp2(dst, dst, maxLightGain)
}

// evenLight takes the light out of a layer that can have any: not out of normals, a cut-out or a mask.
// It returns the planes with a little of it left.
func (l *layer) evenLight() (faint []matrix) {
	faint = slices.Clone(l.planes)
	var lit []int
	for i := range l.colours() {
		if l.isContinuous(i) {
			lit = append(lit, i)
		}
	}
	if l.normals != nil || l.premultiplied || lit == nil {
		return faint
	}
	if l.light = findLight(l.planes, lit); l.light == nil {
		return faint
	}
	for n, i := range lit {
		plane, terms := l.planes[i], l.light.terms[n]
		even, mean := surface(terms, plane.Cols, plane.Rows), terms.Data[0]
		low, high := rangeOf(plane)
		l.light.ranges = append(l.light.ranges, [2]float32{low, high})
		eachRow(plane.Rows, plane.Cols, func(y int) {
			row, gains := even.Row(y), make([]float32, plane.Cols)
			l.light.gains(gains, row, mean)
			kernel.Combine(row, plane.Row(y), row, 1, -1)
			kernel.Quotient(row, row, gains, 0)
			kernel.Affine(row, row, 1, mean)
			kernel.Clamp(row, row, low, high)
		})
		l.planes[i] = even
		kernel.Combine(plane.Data, plane.Data, even.Data, l.light.kept, 1-l.light.kept)
	}
	return faint
}

// evenlyLit returns an image without its light. Pixels without data stay as they are.
func evenlyLit(image *raster.Image) (*raster.Image, error) {
	if min(image.Width, image.Height) < MinExemplar {
		return image, nil
	}
	m, err := newMaterial([]*raster.Image{image}, nil)
	if err != nil {
		return nil, err
	}
	l := m.layers[0]
	l.evenLight()
	if l.light == nil {
		return image, nil
	}
	even := image.Clone()
	eachRow(m.height, m.width, func(y int) {
		for x := 0; x < m.width; x++ {
			at, n := y*m.width+x, m.width-x
			if m.unknown != nil {
				n = cmp.Or(slices.Index(m.unknown[at:][:n], true)+1, n+1) - 1
			}
			l.write(even, x, y, l.planes, at, n)
			x += n
		}
	})
	return even, nil
}

// restore puts the light back on planes of the exemplar's size. Within a band along the edges it changes
// to the mean of opposite edges, so that it tiles.
func (l *light) restore(planes []matrix, band int) {
	if l == nil {
		return
	}
	for i, terms := range l.terms {
		plane := planes[l.planes[i]]
		brightness, gains := surface(terms, plane.Cols, plane.Rows), make([]float32, plane.Cols)
		for range 2 {
			brightness = brightness.Transpose()
			last := brightness.Rows - 1
			gap := make([]float32, brightness.Cols)
			kernel.Combine(gap, brightness.Row(last), brightness.Row(0), 1, -1)
			for y := range band {
				share := (1 - float32(math.Sin(math.Pi/2*(float64(y)+0.5)/float64(band)))) / 2
				kernel.Axpy(brightness.Row(y), gap, share)
				kernel.Axpy(brightness.Row(last-y), gap, -share)
			}
		}
		for y, row := range kernel.Rows(plane) {
			l.gains(gains, brightness.Row(y), terms.Data[0])
			kernel.Affine(row, row, 1, -terms.Data[0])
			kernel.Product(row, row, gains)
			kernel.Axpy(row, brightness.Row(y), 1)
			kernel.Clamp(row, row, l.ranges[i][0], l.ranges[i][1])
		}
	}
}

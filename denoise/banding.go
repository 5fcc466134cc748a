package denoise

import (
	"image"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
)

// Banding is an offset for each row or column of a channel, as a sensor's readout gives. The
// steps from line to line are measured in quarters of the lines. A scene's steps differ from
// quarter to quarter, and banding is what all quarters agree on, at most lines.
type banding struct {
	// rows and columns have the offsets of each channel, or nil.
	rows, columns [3][]float32
	// deviation is the noise at which they apply in full. Where there is less, as in a border or
	// a blown highlight, there is less banding.
	deviation float32
}

const (
	// Lines are sampled in quarters, each of quarterSegments of up to segmentLength pixels.
	quarters, quarterSegments, segmentLength = 4, 4, 32
	// minLines are needed to tell banding from chance.
	minLines = 48
	// minAgreement is the least correlation between quarters. It is that of offsets of a tenth of
	// the noise's deviation. Those above maxBanding deviations are taken for the scene.
	minAgreement, maxBanding = 0.4, 3
	// sceneStep is the scene's usual step from line to line, over the offsets' deviation. Less
	// removes wider bands, and more of the scene.
	sceneStep = 0.25
	// edgeStep, in deviations of the noise, is the step from which a pixel lies on an edge.
	edgeStep = 6
)

func (s *source) findBanding(deviation float32) (b banding) {
	b.deviation = deviation
	var buffer rowBuffer
	b.columns = s.findOffsets(s.size(), deviation, func(segment []kernel.Matrix, first int) {
		rows := buffer.get(s.Channels, 0)
		for i := range segment[0].Rows {
			for c := range rows {
				rows[c] = segment[c].Row(i)
			}
			s.readChannels(rows, 0, first+i)
		}
	})
	b.rows = s.findOffsets(image.Pt(s.Height, s.Width), deviation, func(segment []kernel.Matrix, first int) {
		rows := buffer.get(s.Channels, segment[0].Rows)
		for y := range s.Height {
			s.readChannels(rows, first, y)
			for c, row := range rows {
				for i, v := range row {
					segment[c].Data[i*s.Height+y] = v
				}
			}
		}
	})
	return b
}

// steps holds weighted sums of the steps between neighbouring lines.
type steps struct{ sums, weights []float32 }

// findOffsets returns the offsets of size.X lines that are size.Y long. read sets each channel's
// segment from a place along the lines on, a line in each column.
func (s *source) findOffsets(size image.Point, deviation float32, read func(segment []kernel.Matrix, first int),
) (offsets [3][]float32) {
	const segments = quarters * quarterSegments
	lines, length := size.X, min(segmentLength, size.Y/segments)
	if lines < minLines || length < 4 {
		return offsets
	}
	segment, measured := make([]kernel.Matrix, s.Channels), make([][quarters]steps, s.Channels)
	for c := range segment {
		segment[c] = kernel.NewMatrix(length, lines)
		for q := range quarters {
			measured[c][q] = steps{make([]float32, lines-1), make([]float32, lines-1)}
		}
	}
	scratch := kernel.NewMatrix(6, lines-1)
	for i := range segments {
		read(segment, i*(size.Y-length)/(segments-1))
		for c := range segment {
			measured[c][i/quarterSegments].add(segment[c], deviation, scratch)
		}
	}
	for c := range measured {
		spread := sharedSpread(&measured[c])
		if spread > 0 && spread < maxBanding*deviation {
			offsets[c] = solveOffsets(&measured[c], spread)
		}
	}
	return offsets
}

// add adds a segment's mean steps, each weighted by how well it is known. An offset moves all
// pixels of a line, so steps far beyond the noise, such as the edges of letters, are left out. Steps
// that vary much less than the noise would make them lie in a flat border, and say nothing.
func (s steps) add(segment kernel.Matrix, deviation float32, scratch kernel.Matrix) {
	clear(scratch.Data)
	step, share, ones := scratch.Row(0), scratch.Row(1), scratch.Row(2)
	counts, sums, squares := scratch.Row(3), scratch.Row(4), scratch.Row(5)
	kernel.Fill(ones, 1)
	noise := deviation * deviation
	for _, row := range kernel.Rows(segment) {
		kernel.Combine(step, row[1:], row, 1, -1)
		// share = 1 / (1 + (step / limit)^8)
		kernel.Scale(share, step, 1/(edgeStep*deviation))
		kernel.Clamp(share, share, -100, 100)
		for range 3 {
			kernel.Product(share, share, share)
		}
		kernel.Quotient(share, ones, share, 1)
		kernel.Axpy(counts, share, 1)
		kernel.Product(share, share, step)
		kernel.Axpy(sums, share, 1)
		kernel.AddProduct(squares, share, step)
	}
	for i, n := range counts {
		mean := sums[i] / n
		if variance := squares[i]/n - mean*mean; variance > noise/16 {
			weight := n / max(variance, noise)
			s.sums[i], s.weights[i] = s.sums[i]+weight*mean, s.weights[i]+weight
		}
	}
}

func (s steps) at(i int) float32 { return s.sums[i] / (s.weights[i] + 1e-20) }

// sharedSpread returns the deviation of the offsets that all quarters share, or zero. It looks at
// second differences, which a smooth scene lacks, and only at their signs and median, which a few
// edges do not move.
func sharedSpread(measured *[quarters]steps) float32 {
	// At most so many lines are looked at.
	const sample = 512
	var bends [quarters][]float32
	n := len(measured[0].sums) - 1
	for i := 0; i < n; i += 1 + n/sample {
		if !slices.ContainsFunc(measured[:], func(s steps) bool { return s.weights[i] == 0 }) {
			for q, s := range measured {
				bends[q] = append(bends[q], s.at(i+1)-s.at(i))
			}
		}
	}
	if len(bends[0]) < minLines-2 {
		return 0
	}
	least, total := 1.0, 0.0
	for q, a := range bends {
		for _, b := range bends[:q] {
			var alike float64
			for i, v := range a {
				alike += math.Copysign(1, float64(v*b[i]))
			}
			correlation := math.Sin(math.Pi / 2 * alike / float64(len(a)))
			least, total = min(least, correlation), total+correlation/(quarters*(quarters-1)/2)
		}
	}
	if least < minAgreement {
		return 0
	}
	sizes := slices.Concat(bends[:]...)
	kernel.Product(sizes, sizes, sizes)
	slices.Sort(sizes)
	// The median of a Gaussian's square is 0.455 of its variance, and a second difference has six
	// times the variance of independent offsets.
	return float32(math.Sqrt(total * float64(sizes[len(sizes)/2]) / (0.455 * 6)))
}

// solveOffsets returns the most probable offsets of the given deviation, if the scene's own steps
// have heavy tails. It is a tridiagonal system, reweighted.
func solveOffsets(measured *[quarters]steps, spread float32) []float32 {
	n := len(measured[0].sums)
	step, variance := make([]float32, n), make([]float32, n)
	for i := range step {
		var values []float32
		var weight float32
		for _, s := range measured {
			if s.weights[i] > 0 {
				values, weight = append(values, s.at(i)), weight+s.weights[i]
			}
		}
		slices.Sort(values)
		if len(values) > 0 {
			step[i] = (values[(len(values)-1)/2] + values[len(values)/2]) / (2 * spread)
		}
		variance[i] = sceneStep*sceneStep + 1/(weight*spread*spread+1e-9)
	}
	offsets, diagonal, coupling := make([]float32, n+1), make([]float32, n+1), make([]float32, n)
	for round := range 4 {
		for i := range coupling {
			// At first the offsets themselves are part of what is unexplained.
			misfit, usual := step[i]-offsets[i+1]+offsets[i], variance[i]+float32(max(0, 2-2*round))
			coupling[i] = 1 / (variance[i] * (1 + misfit*misfit*misfit*misfit/(81*usual*usual)))
		}
		clear(offsets)
		diagonal[0] = 1
		for i, k := range coupling {
			diagonal[i], offsets[i] = diagonal[i]+k, offsets[i]-k*step[i]
			diagonal[i+1], offsets[i+1] = 1+k-k*k/diagonal[i], k*step[i]+k*offsets[i]/diagonal[i]
		}
		offsets[n] /= diagonal[n]
		for i := n - 1; i >= 0; i-- {
			offsets[i] = (offsets[i] + coupling[i]*offsets[i+1]) / diagonal[i]
		}
	}
	kernel.Scale(offsets, offsets, spread)
	return offsets
}

// removeBanding subtracts a share of the offsets from rows that start at (x, y).
func (r *reader) removeBanding(rows [][]float32, x, y int, share float32) {
	for c, row := range rows {
		byRow, byColumn := r.banding.rows[c], r.banding.columns[c]
		if byRow == nil && byColumn == nil {
			continue
		}
		gain := r.scratch.get(1, len(row))[0]
		kernel.Scale(gain, r.deviationRow(x, y, len(row)), -2*share/r.banding.deviation)
		kernel.Clamp(gain, gain, -share, 0)
		if byRow != nil {
			kernel.Axpy(row, gain, byRow[y])
		}
		if byColumn != nil {
			kernel.AddProduct(row, gain, byColumn[x:])
		}
	}
}

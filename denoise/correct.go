package denoise

import (
	"context"
	"slices"

	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/tiling"
	"github.com/natprior/natprior/raster"
)

// Three faults lie beyond what patches can see, and are taken out before a model sees the
// image: spikes, which would be spread over their surroundings, banding, which shows only
// along whole lines, and the clipping of noise at the ends of the range.

// correct finds clipping and banding, given the noise. Banding is looked for only in noise that was
// estimated.
func (s *source) correct(f *field) {
	s.deviations = &f.deviations
	if f.clipped && (s.Depth() == raster.Uint8 || s.pilesUpAtEnds()) {
		s.overshoot = clippedOvershoot
	}
	if f.estimated {
		s.banding = s.findBanding(f.typicalDeviation())
	}
}

// pilesUpAtEnds reports whether more samples lie on the ends of the range in use than any do by chance.
func (s *source) pilesUpAtEnds() bool {
	const sampledRows, chance, fewest = 64, 0.002, 8
	var buffer rowBuffer
	var atEnds, all float32
	for y := 0; y < s.Height; y += 1 + s.Height/sampledRows {
		s.readChannels(buffer.get(s.Channels, s.Width), 0, y)
		for _, v := range buffer.memory.Data {
			atEnds, all = atEnds+atEnd(v)*atEnd(v), all+1
		}
	}
	return atEnds > fewest+chance*all
}

// clippedOvershoot is how many deviations a clipped sample of Gaussian noise lay past the end
// of the range, on average: from 0.8 if the scene is at that end to 0.5 if it is one inside.
const clippedOvershoot = 0.7

// atEnd returns -1 or 1 for a value at an end of the range, and 0 for any other.
func atEnd(v float32) float32 {
	const rounding = 3e-7
	switch {
	case -rounding < v && v < rounding:
		return -1
	case 1-rounding < v && v < 1+rounding:
		return 1
	}
	return 0
}

// overshootAt returns how far past its end a clipped sample is put.
func (s *source) overshootAt(deviation float32) float32 {
	return max(0, s.overshoot*deviation-s.step()/2)
}

func (r *reader) applyCorrections(rows [][]float32, x, y int) {
	if r.overshoot > 0 {
		deviations := r.deviationRow(x, y, len(rows[0]))
		for _, row := range rows {
			for i, v := range row {
				if end := atEnd(v); end != 0 {
					row[i] += end * r.overshootAt(deviations[i])
				}
			}
		}
	}
	r.removeBanding(rows, x, y, 1)
	for _, s := range r.spikesIn(x, y, len(rows[0])) {
		rows[s.channel][s.x-x] = s.replacement
	}
}

// undoCorrections turns a change to the corrected samples into one to the image's own, of
// which share is to be applied. Spikes stay as they are, unless they are to be replaced.
func (r *reader) undoCorrections(change [][]float32, x, y int, share float32, replaceSpikes bool) {
	r.removeBanding(change, x, y, share)
	spikes := r.spikesIn(x, y, len(change[0]))
	if r.overshoot == 0 && len(spikes) == 0 {
		return
	}
	rows := r.channels.get(len(change), len(change[0]))
	r.ReadRowIn(r.span, rows, x, y)
	for c := 0; c < len(rows) && r.overshoot > 0; c++ {
		deviations := r.deviationRow(x, y, len(rows[0]))
		for i, v := range rows[c] {
			// The scene itself is not past the end.
			if end := atEnd(v); end != 0 {
				change[c][i] = end * min(0, end*change[c][i]+share*r.overshootAt(deviations[i]))
			}
		}
	}
	for _, s := range spikes {
		at := &change[s.channel][s.x-x]
		if replaceSpikes {
			*at += s.replacement - rows[s.channel][s.x-x]
		} else {
			*at = 0
		}
	}
}

// A spike is a sample that stands alone, far above or below its neighbours.
type spike struct {
	x, channel  int
	replacement float32
}

const (
	// A spike is at least spikeDeviations of the noise and spikeContrast of the range past all
	// but one of its neighbours. Where they differ by more than noise, it is further still.
	spikeDeviations = 5
	spikeContrast   = 0.02
	// Rows are searched spikeRows at a time, and spikeRun pixels.
	spikeRows, spikeRun = 64, 256
)

// findSpikes follows correct.
func (s *source) findSpikes(ctx context.Context) error {
	s.spikes = make([][]spike, s.Height)
	return parallel.Try(ctx, (s.Height+spikeRows-1)/spikeRows, func(_, job int) error {
		r, replaced := reader{source: s}, make([]float32, spikeRun)
		var ring [3]rowBuffer
		inside := make([][]float32, s.Channels)
		for y := job*spikeRows - 1; y <= min((job+1)*spikeRows, s.Height); y++ {
			below := ring[(y+3)%3].get(s.Channels, s.Width+2)
			for c, row := range below {
				inside[c] = row[1 : s.Width+1]
			}
			s.readChannels(inside, 0, pastEdge(y, s.Height))
			for c, row := range below {
				row[0], row[s.Width+1] = inside[c][pastEdge(-1, s.Width)], inside[c][pastEdge(s.Width, s.Width)]
			}
			if y <= job*spikeRows {
				continue
			}
			above, middle, deviations := ring[(y+1)%3].rows, ring[(y+2)%3].rows, r.deviationRow(0, y-1, s.Width)
			for x := 0; x < s.Width; x += spikeRun {
				out, first := replaced[:min(spikeRun, s.Width-x)], len(s.spikes[y-1])
				for c, row := range middle {
					if despike(out, above[c][x:], row[x:], below[c][x:], deviations[x:]) == 0 {
						continue
					}
					for i, v := range out {
						if v != row[x+1+i] {
							s.spikes[y-1] = append(s.spikes[y-1], spike{x + i, c, v})
						}
					}
				}
				slices.SortStableFunc(s.spikes[y-1][first:], func(a, b spike) int { return a.x - b.x })
			}
		}
		return nil
	})
}

// pastEdge maps i, from -1 to n, into [0, n) by reflecting about the end values.
func pastEdge(i, n int) int { return tiling.Mirror(i+max(i-n+1, 0)+min(i, 0), n) }

// spikesIn returns the spikes among n pixels from (x, y).
func (s *source) spikesIn(x, y, n int) []spike {
	if s.spikes == nil {
		return nil
	}
	find := func(x int) int {
		i, _ := slices.BinarySearchFunc(s.spikes[y], x, func(s spike, x int) int { return s.x - x })
		return i
	}
	return s.spikes[y][find(x):find(x+n)]
}

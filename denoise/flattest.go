package denoise

import (
	"cmp"
	"math"
	"slices"
)

// shade is the flattest windows of one range of brightness, averaged.
type shade struct {
	mean     [3]float32
	power    ringPowers
	means    [][3]float32 // of each window averaged
	railed   float32
	evenness float32
	windows  int // in the range, flat or not
	// spread is the median fine-detail power of the range's windows over their
	// 5% quantile. Noise alone gives 1.2 to 1.5, and JPEG raises that to 2.
	spread float64
}

const (
	// flatShare of a shade's windows are averaged, and at least minFlat.
	flatShare, minFlat = 0.15, 4
	// A shade has at least minShade windows. It ends once it spans 1/shadeCount
	// of the range of brightness or holds 1/4 of all windows.
	minShade   = 24
	shadeCount = 10
)

// shades sorts windows by brightness into ranges.
func shades(windows []*window, planes int) (all []shade) {
	slices.SortFunc(windows, func(a, b *window) int { return cmp.Compare(a.mean[0], b.mean[0]) })
	typical := typicalPowers(windows, planes)
	width, most := (windows[len(windows)-1].mean[0]-windows[0].mean[0])/shadeCount, len(windows)/4
	for len(windows) > 0 {
		n := min(minShade, len(windows))
		for n < len(windows) && n < most && windows[n].mean[0]-windows[0].mean[0] < width {
			n++
		}
		if len(windows)-n < minShade {
			n = len(windows)
		}
		all = append(all, flattest(windows[:n], planes, typical))
		windows = windows[n:]
	}
	return all
}

// typicalPowers returns a low quantile of each ring's power, as its unit.
func typicalPowers(windows []*window, planes int) (typical ringPowers) {
	stride := 1 + len(windows)/256
	values := make([]float32, 0, 256)
	for c := range planes {
		for r := range rings {
			values = values[:0]
			for i := 0; i < len(windows); i += stride {
				values = append(values, windows[i].power[0][c][r]+windows[i].power[1][c][r])
			}
			slices.Sort(values)
			typical[c][r] = max(values[len(values)/4]/2, 1e-20)
		}
	}
	return typical
}

// flattest averages the windows with the least power. Each half of the
// coefficients picks the windows in which the other half is measured.
func flattest(windows []*window, planes int, typical ringPowers) shade {
	s := shade{windows: len(windows)}
	fine := make([]weighted, len(windows))
	for i := range windows {
		fine[i].weight = 1
		for r := rings - 3; r < rings; r++ {
			fine[i].value += float64((windows[i].power[0][0][r] + windows[i].power[1][0][r]) / typical[0][r])
		}
	}
	s.spread = quantile(fine, 0.5) / max(quantile(fine, 0.05), 1e-20)
	type ranked struct {
		*window
		score float32
	}
	order := make([]ranked, len(windows))
	n := min(max(int(flatShare*float64(len(windows))), minFlat), len(windows))
	share := 1 / float32(2*n)
	for half := range 2 {
		for i := range windows {
			order[i] = ranked{window: windows[i]}
			for c := range planes {
				for r, p := range windows[i].power[half][c] {
					order[i].score += ringWeight[min(c, 1)][r] * p / typical[c][r]
				}
			}
		}
		slices.SortFunc(order, func(a, b ranked) int { return cmp.Compare(a.score, b.score) })
		for _, w := range order[:n] {
			s.evenness += share * w.evenness
			s.railed, s.means = s.railed+share*w.railed, append(s.means, w.mean)
			for c := range planes {
				s.mean[c] += share * w.mean[c]
				for r, p := range w.power[1-half][c] {
					s.power[c][r] += share * p
				}
			}
		}
	}
	return s
}

// ringWeight is the say of each ring of luma and of chroma in picking flat
// windows. Low rings show detail best, but have few coefficients.
var ringWeight = [2][rings]float32{{0.5, 1, 1.5, 2, 2, 2, 1, 0.5}, {0.2, 0.4, 0.4, 0.3, 0.2, 0.1, 0.1, 0.1}}

// blotching is the power of chroma at low frequencies, and whether it looks like noise.
type blotching struct {
	power  float64
	steady bool
}

// blotches returns the power of the two chroma planes in the two lowest rings
// of the quarter of windows that have least, and whether the next quarter has
// about as much, and luma not far more. Noise is everywhere, and the colours of
// a scene are not, or else they come with stronger changes of brightness.
func blotches(windows []*window) blotching {
	of := func(w *window, half int) float64 {
		p := &w.power[half]
		return float64(p[1][0]+p[1][1]+p[2][0]+p[2][1]) / 4
	}
	var quarters [2]float64
	var luma []weighted
	for _, w := range windows {
		luma = append(luma, weighted{float64(w.power[0][0][0]+w.power[0][0][1]+w.power[1][0][0]+w.power[1][0][1]) / 4, 1})
	}
	n := len(windows) / 4
	for half := range 2 {
		slices.SortFunc(windows, func(a, b *window) int { return cmp.Compare(of(a, half), of(b, half)) })
		for i := range 2 * n {
			quarters[i/n] += of(windows[i], 1-half) / float64(2*n)
		}
	}
	return blotching{quarters[0], n >= 8 && quarters[0] > 0.75*quarters[1] && quarters[0] > quantile(luma, 0.1)/4}
}

// weighted is a value with a weight.
type weighted struct{ value, weight float64 }

// quantile interpolates between the values, each of which stands at the middle
// of its weight.
func quantile(values []weighted, q float64) float64 {
	slices.SortFunc(values, func(a, b weighted) int { return cmp.Compare(a.value, b.value) })
	var total float64
	for _, v := range values {
		total += v.weight
	}
	at := q*total - values[0].weight/2
	for i := 1; i < len(values); i++ {
		gap := (values[i-1].weight + values[i].weight) / 2
		if at < gap {
			return values[i-1].value + (values[i].value-values[i-1].value)*math.Max(at, 0)/gap
		}
		at -= gap
	}
	return values[len(values)-1].value
}

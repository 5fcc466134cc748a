package raster

// A picture has at most one sample in overshootShare clearly outside black and
// white: the tails of its noise, or highlights.
const overshootShare = 10

// dimmest is the share of full scale that a picture's range in use reaches. Data
// of 12 bits in 16 stays under it.
const dimmest = 1. / 16

// Levels returns the samples to show as black and white. For a picture they are
// 0 and full scale. Signed integers, and samples of more than 16 bits that lie
// outside that range or hardly leave its floor, are measurements in some unit
// of their own. For those it is the range in use, or the lowest and highest
// sample where these are not far beyond it.
func (m *Image) Levels() Range {
	if m.Depth() <= Uint16 {
		return Range{0, m.FullScale()}
	}
	return m.levels()
}

func (m *Image) onFullScale(levels Range) bool { return levels == Range{0, m.FullScale()} }

// levels is Levels that also takes a dim image of 16 bits for measurements.
func (m *Image) levels() Range {
	full, used, v := Range{0, m.FullScale()}, m.Range(), m.values()
	slack, all := min(used.Span(), full.High)/16, used
	outside, count := 0, 0
	for c := range m.Channels {
		m.eachRow(c, func(_ int, row []float64) {
			for _, x := range row {
				if !v.isData(x) {
					continue
				}
				count++
				if x < -slack || x > full.High+slack {
					outside++
				}
				if x < all.Low {
					all.Low = x
				} else if x > all.High {
					all.High = x
				}
			}
		})
	}
	// A profile is made for pictures, however dark.
	bright := used.High >= dimmest*full.High || used.Low == used.High || m.Meta.ICC != nil
	if outside <= count/overshootShare && bright && !m.Depth().Signed() {
		return full
	}
	reach := used.Span() / 2
	if all.Low < used.Low-reach {
		all.Low = used.Low
	}
	if all.High > used.High+reach {
		all.High = used.High
	}
	return all
}

// lossesIn reports whether any sample lies outside r, and whether any is not data.
func (m *Image) lossesIn(r Range) (clipped, missing bool) {
	v := m.values()
	for c := range m.Channels {
		m.eachRow(c, func(_ int, row []float64) {
			for _, x := range row {
				if !v.isData(x) {
					missing = true
				} else if x < r.Low || x > r.High {
					clipped = true
				}
			}
		})
	}
	return clipped, missing
}

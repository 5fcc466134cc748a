package raster

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"
)

// plainScore follows the definition of SSIMULACRA2 pixel by pixel, in float64.
func plainScore(a, b *Image) float64 {
	type plane struct {
		w, h int
		at   func(x, y, c int) float64
	}
	stored := func(p plane) plane {
		values := make([]float64, 3*p.w*p.h)
		for i := range values {
			values[i] = p.at(i/3%p.w, i/3/p.w, i%3)
		}
		return plane{p.w, p.h, func(x, y, c int) float64 { return values[3*(min(y, p.h-1)*p.w+min(x, p.w-1))+c] }}
	}
	var light, xyb [2]plane
	for i, m := range []*Image{a, b} {
		light[i] = stored(plane{m.Width, m.Height, func(x, y, c int) float64 {
			v := float64(m.U8[(y*m.Width+x)*m.Channels+c%m.Channels]) / 255
			if v <= 0.04045 {
				return v / 12.92
			}
			return math.Pow((v+0.055)/1.055, 2.4)
		}})
	}
	var scales []scaleErrors
	for large := true; large && len(scales) < 6; {
		w, h := light[0].w, light[0].h
		for i, p := range light {
			xyb[i] = stored(plane{w, h, func(x, y, c int) float64 {
				var lms [3]float64
				for k := range lms {
					for j, share := range cones.Row(k) {
						lms[k] += float64(share) * p.at(x, y, j)
					}
					lms[k] = math.Cbrt(lms[k]+coneBias) - math.Cbrt(coneBias)
				}
				luma := (lms[0] + lms[1]) / 2
				return []float64{14*(lms[0]-lms[1])/2 + 0.42, luma + 0.01, lms[2] - luma + 0.55}[c]
			}})
			light[i] = stored(plane{(w + 1) / 2, (h + 1) / 2, func(x, y, c int) float64 {
				return (p.at(2*x, 2*y, c) + p.at(2*x+1, 2*y, c) + p.at(2*x, 2*y+1, c) + p.at(2*x+1, 2*y+1, c)) / 4
			}})
		}
		var sums scaleErrors
		for i := range 3 * w * h {
			x, y, c := i/3%w, i/3/w, i%3
			var ma, mb, aa, bb, ab float64
			for k := range 81 {
				if u, v := x+k%9-4, y+k/9-4; u >= 0 && v >= 0 && u < w && v < h {
					g, p, q := float64(gaussian[k%9]*gaussian[k/9]), xyb[0].at(u, v, c), xyb[1].at(u, v, c)
					ma, mb, aa, bb, ab = ma+g*p, mb+g*q, aa+g*p*p, bb+g*q*q, ab+g*p*q
				}
			}
			ssim := (1 - (ma-mb)*(ma-mb)) * (2*(ab-ma*mb) + 0.0009) / (aa - ma*ma + bb - mb*mb + 0.0009)
			added := (1+math.Abs(xyb[1].at(x, y, c)-mb))/(1+math.Abs(xyb[0].at(x, y, c)-ma)) - 1
			for k, e := range []float64{1 - ssim, added, -added} {
				sums[c][k] += max(e, 0) / float64(w*h)
				sums[c][3+k] += math.Pow(max(e, 0), 4) / float64(w*h)
			}
		}
		for i := range 9 {
			sums[i/3][3+i%3] = math.Pow(sums[i/3][3+i%3], 0.25)
		}
		scales, large = append(scales, sums), min(w, h) >= 8
	}
	return ssimulacra2Score(scales)
}

func TestSSIMULACRA2FollowsItsDefinition(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, shape := range [][3]int{{261, 130, 3}, {9, 77, 1}, {8, 8, 3}} {
		a := New(shape[0], shape[1], shape[2], false, Uint8)
		b := a.Clone()
		for i := range a.U8 {
			x, y := float64(i/a.Channels%a.Width), float64(i/a.Channels/a.Width)
			v := 115 + 115*math.Sin(x/9+float64(i%a.Channels))*math.Cos(y/13)
			a.U8[i], b.U8[i] = uint8(v+20*rng.Float64()), uint8(v)&^7+12
		}
		got, err := SSIMULACRA2(a, b.Convert(Uint16), 0)
		if want := plainScore(a, b); err != nil || math.Abs(got-want) > 0.1 {
			t.Errorf("%v: %.3f, not %.3f (%v)", shape, got, want, err)
		}
		if same, err := SSIMULACRA2(a, a, 0); same != 100 {
			t.Errorf("%v against itself: %v, %v", shape, same, err)
		}
	}
}

func TestSSIMULACRA2IsNotDefinedForEveryImage(t *testing.T) {
	for _, m := range []*Image{New(7, 30, 3, false, Uint8), New(9, 9, 4, false, Uint8)} {
		if _, err := SSIMULACRA2(m, m, 0); !errors.Is(err, ErrNoScore) {
			t.Errorf("%dx%dx%d: %v", m.Width, m.Height, m.Channels, err)
		}
	}
}

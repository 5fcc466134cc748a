package restore

import (
	"cmp"
	"image"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/spectral"
	"github.com/natprior/natprior/raster"
	"gonum.org/v1/gonum/mat"
)

const (
	// The spectrum is measured on the edgeBlocks blocks of blockSide pixels with the sharpest edges.
	blockSide, edgeBlocks = 64, 48
	// A sharp photograph has a blur of about ownBlur pixels, which is left in it. One with up to
	// sharpBlur counts as sharp.
	ownBlur, sharpBlur = 0.45, 0.8
	// maxBlur is the most that the blocks can tell.
	maxBlur = 4
)

// EstimateBlur measures the Gaussian blur of a photograph, up to a deviation of about 3 pixels. It
// returns nil if any fair part of the image is sharp, or if it has no edges to tell by.
//
// The power of sharp edges falls with the square of the frequency, in every direction. The blur is
// the Gaussian that explains how much faster that of the image's sharpest edges falls.
func EstimateBlur(img *raster.Image) (*Ellipse, error) {
	if err := img.Validate(); err != nil {
		return nil, err
	}
	img, scale := img.Upright(), 1.0
	if isMosaic(img) {
		img, scale = img.Site(0, 0), 2
	}
	if min(img.Width, img.Height) < blockSide {
		return nil, nil
	}
	xx, xy, yy, ok := fitBlur(edgeSpectrum(img))
	mean, spread := (xx+yy)/2, math.Hypot((xx-yy)/2, xy)
	if !ok || !(mean+spread > sharpBlur*sharpBlur) {
		return nil, nil
	}
	deviation := func(variance float64) float64 {
		const least = 0.1 // is as good as none
		return scale * min(math.Sqrt(max(variance-ownBlur*ownBlur, least*least)), maxBlur)
	}
	// y points down.
	return &Ellipse{deviation(mean + spread), deviation(mean - spread), math.Atan2(-2*xy, xx-yy) * 90 / math.Pi}, nil
}

// edgeSpectrum returns the summed power of the blocks whose middles have most fine detail.
func edgeSpectrum(img *raster.Image) []float64 {
	const step = blockSide / 2
	img = img.Filled(img.Missing())
	span := img.Range()
	read := func(grey kernel.Matrix, at image.Point) {
		rows := kernel.Rows(kernel.NewMatrix(img.Channels, grey.Cols))
		for y := range grey.Rows {
			img.ReadRowIn(span, rows, at.X, at.Y+y)
			clear(grey.Row(y))
			for _, row := range rows {
				kernel.Axpy(grey.Row(y), row, 1)
			}
		}
	}
	type block struct {
		corner image.Point
		detail float32
	}
	var blocks []block
	strip, curvature := kernel.NewMatrix(step+2, img.Width), make([]float32, img.Width-2)
	for y := 0; y+blockSide <= img.Height; y += step {
		read(strip, image.Pt(0, y+step/2-1))
		first := len(blocks)
		for x := 0; x+blockSide <= img.Width; x += step {
			blocks = append(blocks, block{corner: image.Pt(x, y)})
		}
		for i := 1; i <= step; i++ {
			kernel.Combine(curvature, strip.Row(i - 1)[1:img.Width-1], strip.Row(i + 1)[1:img.Width-1], 1, 1)
			for dx, weight := range []float32{1, -4, 1} {
				kernel.Axpy(curvature, strip.Row(i)[dx:][:len(curvature)], weight)
			}
			for j := first; j < len(blocks); j++ {
				middle := curvature[blocks[j].corner.X+step/2-1:][:step]
				blocks[j].detail += kernel.Dot(middle, middle)
			}
		}
	}
	slices.SortStableFunc(blocks, func(a, b block) int { return cmp.Compare(b.detail, a.detail) })
	power, grey := make([]float64, blockSide*blockSide), kernel.NewMatrix(blockSide, blockSide)
	periodogram := spectral.NewPeriodogram(spectral.Waves(blockSide))
	for _, b := range blocks[:min(edgeBlocks, len(blocks))] {
		read(grey, b.corner)
		periodogram.Add(power, grey)
	}
	return power
}

// fitBlur returns the covariance Σ, in square pixels, from a weighted least-squares fit of
//
//	log(power - noise) = -4π² fᵀΣf - α log |f| + a function of f's direction.
func fitBlur(power []float64) (xx, xy, yy float64, ok bool) {
	const (
		// Frequencies from lowest to highest are fitted, where they have clear times the power of
		// the noise. That is measured past corner.
		lowest, highest, corner, clear = 0.07, 0.45, 0.55, 3
		// α is drawn towards usualSlope with the weight firmness.
		usualSlope, firmness = 2.1, 0.01
		// harmonics are those of the function of the direction.
		harmonics = 4
		unknowns  = 5 + 2*harmonics
	)
	frequency := func(i int) (fx, fy float64) {
		return float64(spectral.Signed(i%blockSide, blockSide)) / blockSide,
			float64(spectral.Signed(i/blockSide, blockSide)) / blockSide
	}
	var corners []float64
	for i, p := range power {
		if math.Hypot(frequency(i)) > corner {
			corners = append(corners, p)
		}
	}
	slices.Sort(corners)
	noise := corners[len(corners)/2]

	normal, right, total, count := mat.NewSymDense(unknowns, nil), mat.NewVecDense(unknowns, nil), 0.0, 0
	for i, p := range power {
		fx, fy := frequency(i)
		f := math.Hypot(fx, fy)
		if f <= lowest || f >= highest || !(p > clear*noise) {
			continue
		}
		const scale = -4 * math.Pi * math.Pi
		terms := []float64{scale * fx * fx, 2 * scale * fx * fy, scale * fy * fy, -math.Log(f), 1}
		for k := range harmonics {
			sin, cos := math.Sincos(2 * float64(k+1) * math.Atan2(fy, fx))
			terms = append(terms, sin, cos)
		}
		row, weight := mat.NewVecDense(unknowns, terms), math.Pow(1-noise/p, 2)/f
		normal.SymRankOne(normal, weight, row)
		right.AddScaledVec(right, weight*math.Log(p-noise), row)
		total, count = total+weight, count+1
	}
	normal.SetSym(3, 3, normal.At(3, 3)+firmness*total)
	right.SetVec(3, right.AtVec(3)+firmness*total*usualSlope)
	var fit mat.VecDense
	if count < 4*unknowns || fit.SolveVec(normal, right) != nil {
		return 0, 0, 0, false
	}
	return fit.AtVec(0), fit.AtVec(1), fit.AtVec(2), true
}

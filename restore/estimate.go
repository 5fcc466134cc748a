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
	blur, ok := findBlur(edgeSpectrum(img))
	if !ok {
		return nil, nil
	}
	deviation := func(variance float64) float64 {
		const least = 0.1 // is as good as none
		return scale * min(math.Sqrt(max(variance-ownBlur*ownBlur, least*least)), maxBlur)
	}
	major, minor := blur.variances()
	angle := math.Atan2(-2*blur.xy, blur.xx-blur.yy) * 90 / math.Pi // y points down
	return &Ellipse{deviation(major), deviation(minor), angle}, nil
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

// frequency returns that of a value of a spectrum, in cycles a pixel.
func frequency(i int) (fx, fy float64) {
	return float64(spectral.Signed(i%blockSide, blockSide)) / blockSide,
		float64(spectral.Signed(i/blockSide, blockSide)) / blockSide
}

// medianPower returns that of the frequencies in a ring.
func medianPower(power []float64, from, to float64) float64 {
	var ring []float64
	for i, p := range power {
		if f := math.Hypot(frequency(i)); f > from && f < to {
			ring = append(ring, p)
		}
	}
	slices.Sort(ring)
	return ring[len(ring)/2]
}

// A covariance is that of a Gaussian, in square pixels.
type covariance struct{ xx, xy, yy float64 }

// variances returns those along the two axes.
func (c covariance) variances() (major, minor float64) {
	mean, spread := (c.xx+c.yy)/2, math.Hypot((c.xx-c.yy)/2, c.xy)
	return mean + spread, mean - spread
}

func (c covariance) isBlur() bool {
	major, _ := c.variances()
	return major > sharpBlur*sharpBlur
}

// findBlur returns the blur of a spectrum, if it has one.
//
// The noise of a camera or a JPEG falls with the frequency, much as the detail of a sharp photograph
// does. So the first fit takes no more for noise than the highest frequencies have, and heeds only the
// start of the blur's fall. If it finds a blur, all that is left further out must be noise.
func findBlur(power []float64) (covariance, bool) {
	const (
		// Noise is measured in two rings, the outer being the corners of the spectrum.
		inner, outer, halfWidth = 0.37, 0.6, 0.045
		// firstFall is in nats. More misses blur under noise, and less takes smooth scenes for blurred.
		firstFall = 3.7
	)
	least := medianPower(power, outer-halfWidth, 1)
	if !fitBlur(power, func(float64) float64 { return least }, firstFall).isBlur() {
		return covariance{}, false
	}
	rise := max(medianPower(power, inner-halfWidth, inner+halfWidth)/least, 1)
	noise := func(f float64) float64 { return least * math.Pow(rise, max(outer-f, 0)/(outer-inner)) }
	blur := fitBlur(power, noise, math.Inf(1))
	_, minor := blur.variances() // below zero, the scene has too few directions to tell by
	return blur, blur.isBlur() && minor > 0
}

// fitBlur returns the covariance Σ, or zero if there is too little to go by, from a weighted
// least-squares fit of
//
//	log(power - noise) = -4π² fᵀΣf - α log |f| + a function of f's direction.
//
// It starts at the low frequencies. Each further round takes those at which the last fit stands clear of
// the noise and has its first term above -fall, so the peaks of a JPEG's blocks stay out.
func fitBlur(power []float64, noiseAt func(f float64) float64, fall float64) (blur covariance) {
	const (
		// Frequencies from lowest to highest are fitted, at first up to low, where they have clear times
		// the power of the noise.
		lowest, low, highest, clear = 0.07, 0.17, 0.45, 3
		rounds                      = 4
		// α is drawn towards usualSlope with the weight firmness.
		usualSlope, firmness = 2.1, 0.01
		// harmonics are those of the function of the direction.
		harmonics = 4
		unknowns  = 5 + 2*harmonics
	)
	var fit mat.VecDense
	for round := range rounds {
		normal, right, total, count := mat.NewSymDense(unknowns, nil), mat.NewVecDense(unknowns, nil), 0.0, 0
		for i, p := range power {
			fx, fy := frequency(i)
			f := math.Hypot(fx, fy)
			noise := noiseAt(f)
			if f <= lowest || f >= highest || !(p > clear*noise) || round == 0 && f >= low {
				continue
			}
			const scale = -4 * math.Pi * math.Pi
			terms := []float64{scale * fx * fx, 2 * scale * fx * fy, scale * fy * fy, -math.Log(f), 1}
			for k := range harmonics {
				sin, cos := math.Sincos(2 * float64(k+1) * math.Atan2(fy, fx))
				terms = append(terms, sin, cos)
			}
			row, weight := mat.NewVecDense(unknowns, terms), math.Pow(1-noise/p, 2)/f
			if round > 0 && (terms[0]*blur.xx+terms[1]*blur.xy+terms[2]*blur.yy < -fall ||
				mat.Dot(row, &fit) < math.Log(clear*noise)) {
				continue
			}
			normal.SymRankOne(normal, weight, row)
			right.AddScaledVec(right, weight*math.Log(p-noise), row)
			total, count = total+weight, count+1
		}
		normal.SetSym(3, 3, normal.At(3, 3)+firmness*total)
		right.SetVec(3, right.AtVec(3)+firmness*total*usualSlope)
		if count < 4*unknowns || fit.SolveVec(normal, right) != nil {
			break
		}
		blur = covariance{fit.AtVec(0), fit.AtVec(1), fit.AtVec(2)}
	}
	return blur
}

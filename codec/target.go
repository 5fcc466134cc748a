package codec

import (
	"context"
	"fmt"
	"math"
)

const (
	// How far past its target a PSNR or a score may be, and how far short a rate.
	psnrTolerance  = 0.1
	scoreTolerance = 0.3
	rateTolerance  = 0.02
	// These bound the step, as a share of the range. Below the finest, the coder's own rounding is the error.
	finestStep, coarsestStep = 1.0 / 2048, 4
	// The search makes minAttempts, or more for a small image, whose results
	// jump about: as many as come to attemptPixels, up to maxAttempts.
	minAttempts   = 14
	maxAttempts   = 200
	attemptPixels = 2 << 20
)

// A goal is met by attempts whose miss is from 0 to 1. Those with a miss above
// 1 are safe: they keep the promise, with too much to spare.
type goal struct {
	miss func(Result) float64
	// slope is about how the miss changes with the logarithm of the step.
	slope, firstStep float64
}

// leastDimPSNR is the decibels over its range in use under which little is left of a dim image.
const leastDimPSNR = 20

func (e *lossyEncoder) reachPSNR(ctx context.Context, psnr float64) (*attempt, error) {
	if least := e.headroom + leastDimPSNR; e.headroom > 0 && psnr < least {
		if e.start != nil {
			return nil, fmt.Errorf("%g dB of full scale would erase an image that uses only 1/%.0f of it: "+
				"ask for %.0f dB to get %g over the range in use, or for a quality",
				psnr, math.Pow(10, e.headroom/20), psnr+e.headroom, psnr)
		}
		// A dark page is no reason to give up a stack that has been begun.
		psnr = least
	}
	// In photographs the error is near a third of the step.
	step := 3 * math.Pow(10, -psnr/20)
	if span := e.components[0].span; span > 0 {
		step *= e.source.Levels().Span() / span
	}
	miss := func(r Result) float64 { return (r.PSNR - psnr) / psnrTolerance }
	best, err := e.reach(ctx, goal{miss, -7 / psnrTolerance, step})
	if err == nil && best.PSNR < psnr {
		return nil, fmt.Errorf("%g dB is out of reach: the finest step gives %.1f dB", psnr, best.PSNR)
	}
	return best, err
}

func (e *lossyEncoder) reachScore(ctx context.Context, score float64) (*attempt, error) {
	// In photographs, what a score lacks of 100 goes with about this power of the step.
	const power, lackAtDefault = 0.65, 15
	tolerance := math.Log((100 - score) / max(100-score-scoreTolerance, (100-score)/2))
	miss := func(r Result) float64 { return math.Log((100-score)/max(100-r.SSIMULACRA2, 1e-3)) / tolerance }
	step := e.settings.Step * math.Pow((100-score)/lackAtDefault, 1/power)
	best, err := e.reach(ctx, goal{miss, -power / tolerance, step})
	if err == nil && best.SSIMULACRA2 < score {
		return nil, fmt.Errorf("a score of %g is out of reach: the finest step gives %.1f", score, best.SSIMULACRA2)
	}
	return best, err
}

func (e *lossyEncoder) reachRate(ctx context.Context, rate float64) (*attempt, error) {
	miss := func(r Result) float64 { return math.Log(r.BitsPerPixel/rate) / math.Log(1-rateTolerance) }
	best, err := e.reach(ctx, goal{miss, 1.1 / rateTolerance, 0.035 / rate})
	if err == nil && best.BitsPerPixel > rate {
		return nil, fmt.Errorf("%g bits per pixel are out of reach: the smallest file, with any alpha and metadata, "+
			"has %d bytes, or %.3g bits per pixel",
			rate, best.Bytes, best.BitsPerPixel)
	}
	return best, err
}

// reach returns the attempt that meets the goal, else the nearest safe one, else
// the nearest. It takes secant steps in the logarithm of the step, inside the
// bracket once there is one.
func (e *lossyEncoder) reach(ctx context.Context, g goal) (best *attempt, err error) {
	type point struct{ x, miss float64 }
	// Misses are signed so that they rise with x.
	sign, lowest, highest := math.Copysign(1, g.slope), math.Log(finestStep), math.Log(coarsestStep)
	below, above, last := math.Inf(-1), math.Inf(1), point{x: math.NaN()}
	x := math.Log(g.firstStep)
	for i := range min(max(attemptPixels/e.source.Width/e.source.Height, minAttempts), maxAttempts) {
		if x = min(max(x, lowest), highest); x == last.x {
			break
		}
		a, err := e.try(ctx, math.Exp(x))
		if err != nil {
			return nil, err
		}
		miss := g.miss(a.Result)
		if best == nil || nearer(miss, g.miss(best.Result)) {
			best = a
		}
		if miss >= 0 && miss <= 1 {
			break
		}
		here, slope := point{x, sign * (miss - 0.5)}, math.Abs(g.slope)
		if here.miss < 0 {
			below = x
		} else {
			above = x
		}
		if s := (here.miss - last.miss) / (here.x - last.x); !math.IsNaN(s) {
			slope = min(max(s, slope/8), slope*4)
		}
		last, x = here, x-min(max(here.miss/slope, -2), 2)
		switch {
		case above-below < 0.2/math.Abs(g.slope):
			// The goal lies in a jump. Steps nearby round differently.
			x = (above+below)/2 + 0.002*float64(i)*math.Sin(float64(i))
			below, above = math.Inf(-1), math.Inf(1)
		case x <= below || x >= above:
			x = (above + below) / 2
		}
	}
	return best, nil
}

// nearer reports whether one miss is better than another.
func nearer(a, b float64) bool {
	if (a >= 0) != (b >= 0) {
		return a >= 0
	}
	return math.Abs(a) <= math.Abs(b)
}

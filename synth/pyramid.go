package synth

import (
	"errors"
	"fmt"

	"github.com/natprior/natprior/prior"
)

const (
	// MinExemplar is the least side of an exemplar, in pixels.
	MinExemplar = 16
	// topSide is the least side of an exemplar's coarsest level. Lower keeps larger
	// structures together, and so copies larger pieces.
	topSide = 24
	// leastPatches is the number of whole patches that a level needs.
	leastPatches = 64
	// waveLevels is how many levels, from the coarsest down, are searched for waves.
	waveLevels = 3
)

// ErrTooLittle is the error of an image that is too small, or has too little outside its holes.
var ErrTooLittle = errors.New("too little is left to learn a texture from")

var errHoles = fmt.Errorf("%w: it takes about %dx%[2]d pixels without a hole", ErrTooLittle, MinExemplar)

func checkSize(width, height int) error {
	if min(width, height) < MinExemplar {
		return fmt.Errorf("%w: %dx%d pixels are too few, it takes at least %dx%[4]d",
			ErrTooLittle, width, height, MinExemplar)
	}
	return nil
}

// A pyramid holds an exemplar at full size, half size and so on.
type pyramid []picture

// pyramidOf is newPyramid for an image.
func pyramidOf(m source, planes, limit int) (pyramid, error) {
	p, err := toPicture(m, planes)
	if err != nil {
		return nil, err
	}
	return newPyramid(p, limit)
}

// newPyramid returns as many levels of p as have enough patches, up to limit.
func newPyramid(p picture, limit int) (pyramid, error) {
	if err := checkSize(p.width, p.height); err != nil {
		return nil, err
	}
	var levels pyramid
	for len(wholePatches(p, leastPatches)) == leastPatches {
		levels = append(levels, p)
		if len(levels) >= min(limit, prior.MaxTextureLevels) || shrunk(min(p.width, p.height), 1) < topSide {
			break
		}
		p = p.halve()
	}
	if levels == nil {
		return nil, errHoles
	}
	return levels, nil
}

// regular returns the waves of a regular texture, and the levels up to the
// coarsest that resolves them. Any other texture keeps all its levels.
func (p pyramid) regular(leastPeriod float64) (pyramid, []prior.Wave) {
	for top := len(p) - 1; top >= max(0, len(p)-waveLevels); top-- {
		if waves := findWaves(p[top], leastPeriod); waves != nil {
			return p[:top+1], waves
		}
	}
	return p, nil
}

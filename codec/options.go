package codec

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/natprior/natprior/codec/internal/lossy"
	"github.com/natprior/natprior/codec/internal/rangecoder"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

// These apply where the options give none.
const (
	DefaultQuality = 70
	DefaultEffort  = lossy.DefaultEffort
)

// The range of efforts.
const LeastEffort, MostEffort = lossy.LeastEffort, lossy.MostEffort

// A Tuning says which errors an encoder avoids most.
type Tuning string

const (
	// Looks spends bits where the eye sees errors: in smooth areas, at low frequencies, and in brightness.
	Looks Tuning = "looks"
	// PSNR counts every error alike, as measurements need.
	PSNR Tuning = "psnr"
)

// Options are the settings of an encoder. At most one of Quality, PSNR, SSIMULACRA2, BitsPerPixel and Lossless
// may be set. A target holds for each page.
type Options struct {
	// Model is the prior to code with. Nil means the built-in coding model.
	Model *Model
	// Quality runs from 1, very small, to 100, visually lossless. Zero means DefaultQuality.
	Quality float64
	// PSNR asks for at least so many decibels, and at most 0.1 more. One that would erase a dim image is refused.
	PSNR float64
	// SSIMULACRA2 asks for at least this score, and at most 0.3 more.
	SSIMULACRA2 float64
	// BitsPerPixel asks for a file of at most this rate, and at most 2% less.
	BitsPerPixel float64
	// Lossless keeps every sample. Unless Model was trained for that too, the built-in model is used.
	Lossless bool
	// Tune is Looks if it is empty, or PSNR where a PSNR is asked for or the image is like a star field.
	Tune Tuning
	// Effort trades time for size, from LeastEffort to MostEffort. Zero means DefaultEffort. It does not change
	// lossless coding.
	Effort int
	// Source, unless zero, is the format that the pages were read from, of which [Info.Format] takes account.
	Source raster.Format
	// Progress, unless nil, is told of each tile of each pass over a page.
	Progress prior.ProgressFunc
}

// ErrTargets marks options that ask for more than one kind of quality or size.
var ErrTargets = errors.New("give only one of a quality, a PSNR, a SSIMULACRA2 score, a rate and lossless coding")

// Check reports whether an encoder takes the options.
func (o Options) Check() error {
	positive := func(v float64) bool { return v >= 0 && !math.IsInf(v, 0) }
	targets := 0
	for _, set := range []bool{o.Quality != 0, o.PSNR != 0, o.SSIMULACRA2 != 0, o.BitsPerPixel != 0, o.Lossless} {
		targets += rangecoder.Count(set)
	}
	switch {
	case targets > 1:
		return ErrTargets
	case o.Quality != 0 && !(o.Quality >= 1 && o.Quality <= 100):
		return fmt.Errorf("the quality must be from 1 to 100, not %g", o.Quality)
	case !positive(o.PSNR) || !positive(o.BitsPerPixel):
		return errors.New("a PSNR or a number of bits per pixel must be a finite number above zero")
	case !(o.SSIMULACRA2 >= 0 && o.SSIMULACRA2 < 100):
		return fmt.Errorf("a SSIMULACRA2 score must lie between 0 and 100, not at %g", o.SSIMULACRA2)
	case o.Tune != "" && o.Tune != Looks && o.Tune != PSNR:
		return fmt.Errorf("the tuning must be %s or %s, not %q", Looks, PSNR, o.Tune)
	case o.Effort != 0 && (o.Effort < LeastEffort || o.Effort > MostEffort):
		return fmt.Errorf("the effort must be from %d to %d, not %d", LeastEffort, MostEffort, o.Effort)
	}
	return nil
}

func (o Options) hasTarget() bool { return o.PSNR > 0 || o.SSIMULACRA2 > 0 || o.BitsPerPixel > 0 }

func (o Options) settings() lossy.Settings {
	s := lossy.Settings{Tuning: lossy.Looks, Effort: cmp.Or(o.Effort, DefaultEffort), Progress: o.Progress}
	if o.Tune == PSNR || o.Tune == "" && o.PSNR > 0 {
		s.Tuning = lossy.PSNR
	}
	s.Step = s.Tuning.Step(cmp.Or(o.Quality, DefaultQuality))
	return s
}

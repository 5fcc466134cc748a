package lossy

import (
	"math"

	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/internal/kernel"
)

// A jpegSurvey counts the rounded magnitudes of the coefficients of some blocks, in 255ths of the range.
type jpegSurvey [jpegArea][1024]int32

// surveyJPEG looks at up to most blocks, evenly spread. It passes over those that may have been clipped.
func surveyJPEG(p Picture, planes, most int) []jpegSurvey {
	const run = 4 // of blocks side by side
	surveys, across := make([]jpegSurvey, planes), p.Size.X/jpegSide
	runs := parts(across, run) * (p.Size.Y / jpegSide)
	h := header{channels: p.Channels, tuning: PSNR, jpeg: []jpegTable{}, origin: jpegOrigin[:p.Channels]}
	c, strip := h.newConverter(), kernel.NewMatrix(planes*jpegSide, run*jpegSide)
	var block [jpegArea]float32
	for i := 0; i < runs; i += parts(runs, most/run) | 1 {
		x, y := i%parts(across, run)*run, i/parts(across, run)
		n := min(run, across-x)
		var clipped [run]bool
		c.resize(n * jpegSide)
		for line := range jpegSide {
			c.read(p.Read, x*jpegSide, y*jpegSide+line)
			for _, row := range c.channelRows {
				for j, v := range row {
					if v < -127.5/255 || v > 126.5/255 { // less the origin
						clipped[j/jpegSide] = true
					}
				}
			}
			for plane := range planes {
				copy(strip.Row(plane*jpegSide+line), c.planes.Row(plane))
			}
		}
		for j := range n {
			for plane := 0; plane < planes && !clipped[j]; plane++ {
				transformJPEG(&block, strip.Data[(plane*jpegSide*run+j)*jpegSide:], run*jpegSide, h.jpegUnit(plane))
				// The pixels of a flat block were all rounded alike, which moves its mean far.
				if kernel.Dot(block[1:], block[1:]) < 1 {
					continue
				}
				for k, at := range jpegOrder {
					surveys[plane][k][int(exact.Clamp(exact.Abs(block[at%jpegArea])+0.5, 0, 1023))]++
				}
			}
		}
	}
	return surveys
}

// Rounding a JPEG's pixels moves a coefficient by 0, 1 or 2 with about these probabilities. strays is the share that
// lie anywhere. Magnitudes under leastTelling may be zeros that were moved.
var roundingNoise = [...]float64{0.8, 0.08, 0.01}

const strays, leastTelling = 0.02, 4

// likeliestStep returns the step whose multiples best explain a histogram, the logarithm of the ratio by which they
// beat a smooth distribution, and the number of magnitudes that told.
func likeliestStep(histogram []int32) (best int, evidence float64, count int) {
	var magnitudes []int
	for m := leastTelling; m < len(histogram); m++ {
		if histogram[m] > 0 {
			magnitudes, count = append(magnitudes, m), count+int(histogram[m])
		}
	}
	best = 1
	for step := 2; count > 0 && step <= min(magnitudes[len(magnitudes)-1]+1, math.MaxUint8); step++ {
		var counts [len(roundingNoise) + 1]int32
		for _, m := range magnitudes {
			counts[min(m%step, step-m%step, len(roundingNoise))] += histogram[m]
		}
		sum := float64(counts[len(roundingNoise)]) * math.Log(strays)
		for distance, p := range roundingNoise {
			if 2*distance == step {
				p *= 2
			}
			sum += float64(counts[distance]) * math.Log(p*float64(step)+strays)
		}
		if sum > evidence {
			best, evidence = step, sum
		}
	}
	return best, evidence, count
}

// Where a frequency has fewer magnitudes than this and they suggest no step, it takes that of the one before.
const fewMagnitudes = 20

// A plane was a JPEG's if most of its lowest frequencies give so many nats of evidence in all, and for each magnitude.
const lowFrequencies, leastEvidence, leastEvidenceEach = 5, 8, 0.1

func (s *jpegSurvey) wasJPEG() bool {
	votes := 0
	for k := 1; k <= lowFrequencies; k++ {
		_, evidence, count := likeliestStep(s[k][:])
		if evidence > max(leastEvidence, leastEvidenceEach*float64(count)) {
			votes++
		}
	}
	return 2*votes > lowFrequencies
}

// A JPEGHistory has the steps with which a picture's planes were once quantized. It is nil if luma shows none.
type JPEGHistory []jpegTable

// FindJPEGHistory estimates the history from the pixels, by maximum likelihood. It finds only blocks that start at the
// picture's corner, and so no chroma that was subsampled.
func FindJPEGHistory(p Picture) JPEGHistory {
	const glance, look = 512, 16384 // blocks
	if !surveyJPEG(p, 1, glance)[0].wasJPEG() {
		return nil
	}
	tables, surveys := make(JPEGHistory, p.Channels), surveyJPEG(p, p.Channels, look)
	for plane := range surveys {
		if plane > 0 && !surveys[plane].wasJPEG() {
			continue
		}
		for k := range jpegArea {
			step, evidence, count := likeliestStep(surveys[plane][k][:])
			if k > 0 && count < fewMagnitudes && evidence < 1 {
				step = int(tables[plane][k-1])
			}
			tables[plane][k] = uint8(step)
		}
	}
	return tables
}

// pays reports whether the JPEG's steps are coarse enough, beside a picture's, for its blocks to be chosen. Where they
// are not, JPEG's planes would only cost bits, and the trials time.
func (j JPEGHistory) pays(h *header) bool {
	const telling = 15 // of the lowest frequencies
	var sum float32
	for _, step := range j[0][:telling] {
		sum += float32(step)
	}
	return sum/telling*h.jpegUnit(0) > h.tuning.leastJPEGStep
}

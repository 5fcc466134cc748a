package analysis

import (
	"math"
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
)

// uprightGabor is 16x16, with a wavelength of 6 pixels.
func uprightGabor(centre, phase, gain float64) []float32 {
	pattern := make([]float32, 16*16)
	for i := range pattern {
		x, y := float64(i%16)-centre, float64(i/16)-7.5
		pattern[i] = float32(gain * math.Exp(-(x*x+y*y)/10) * math.Sin(2*math.Pi*x/6+phase))
	}
	return pattern
}

// windowModel has the patterns as its filters and its features.
func windowModel(w prior.Window, patterns ...[]float32) *prior.Model {
	return &prior.Model{Params: &prior.Features{
		Layout: w.Layout(), Filters: kernel.View(len(patterns), len(patterns[0]), slices.Concat(patterns...)),
	}}
}

func TestPlantedStereoUnits(t *testing.T) {
	left := uprightGabor(7, 0, 1)
	var patterns [][]float32
	for _, right := range [][]float32{
		uprightGabor(7, 0, 1), uprightGabor(7, math.Pi, 1), uprightGabor(5, 0, 1), uprightGabor(7, -math.Pi/2, 1),
		uprightGabor(7, 0, 0), uprightGabor(7, 0, 4),
	} {
		patterns = append(patterns, slices.Concat(left, right))
	}
	m := windowModel(prior.Window{Side: 16, Planes: 1, Views: 2}, patterns...)
	o, err := MeasureOcularity(t.Context(), m)
	if err != nil {
		t.Fatal(err)
	}
	if o.Groups != [7]int{0, 1, 0, 4, 0, 0, 1} || math.Abs(o.Dominance[5]+0.6) > 1e-6 || o.MedianAngleDifference > 1 {
		t.Errorf("got %v", o.Facts())
	}
	d, err := MeasureDisparity(t.Context(), m)
	if err != nil || len(d.Units) != 4 || d.LeftOut != 2 {
		t.Fatal(d, err)
	}
	for i, want := range []DisparityClass{TunedExcitatory, TunedInhibitory, TunedNear, TunedFar} {
		if d.Units[i].Class != want {
			t.Errorf("got %+v, want %s", d.Units[i], want)
		}
	}
	if near := d.Units[2]; near.Preferred != 2 || math.Abs(slices.Max(near.Curve)-2) > 0.01 {
		t.Errorf("got %+v, want twice one eye's response at 2 pixels", near)
	}
	if _, err := MeasureMotion(t.Context(), m); err == nil {
		t.Error("a stereo model passed for one of video")
	}
}

func TestPlantedMotion(t *testing.T) {
	var still, drifting, flash []float32
	for i := range 4 {
		still = append(still, uprightGabor(7, 0, 1)...)
		drifting = append(drifting, uprightGabor(7, float64(i)*math.Pi/2, 1)...)
		flash = append(flash, uprightGabor(7, 0, float64(i/3))...)
	}
	m := windowModel(prior.Window{Side: 16, Planes: 1, Frames: 4}, still, drifting, flash)
	r, err := MeasureMotion(t.Context(), m)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []MotionUnit{{1, 0, 4}, {0.5, 1, 4}, {1, 1, 1}} {
		if got := r.Units[i]; math.Abs(got.Separability-want.Separability)+math.Abs(got.Change-want.Change)+
			math.Abs(got.Duration-want.Duration) > 0.01 {
			t.Errorf("unit %d is %+v, want %+v", i, got, want)
		}
	}
	if _, err := MeasureOcularity(t.Context(), m); err == nil {
		t.Error("a model of video passed for a stereo one")
	}
}

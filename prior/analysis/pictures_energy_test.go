package analysis

import (
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
)

// pooledGratings has a sine and a cosine of horizontal stripes, and then of vertical ones.
func pooledGratings(pooling ...float32) *prior.Model {
	f := &prior.Features{Layout: prior.Layout{Patch: 8, Planes: 1}, Form: prior.FormEnergy, Mean: make([]float32, 64),
		Filters: kernel.NewMatrix(4, 64), Weights: kernel.View(1, 2, []float32{1, 2}),
		Coupling: kernel.View(2, 4, pooling)}
	for k, filter := range kernel.Rows(f.Filters) {
		for i := range filter {
			filter[i] = float32(math.Sin(math.Pi / 2 * float64([]int{i / 8, i % 8}[k/2]+k)))
		}
	}
	return &prior.Model{Info: prior.Info{Kind: prior.KindTwoLayer}, Params: f}
}

func TestPoolsOfLikeFiltersAreToldFromOthers(t *testing.T) {
	for want, m := range map[string]*prior.Model{
		"correlate by 1.00 in frequency":  pooledGratings(1, 1, 0, 0, 0, 0, 1, 1),
		"correlate by -0.03 in frequency": pooledGratings(1, 0, 1, 0, 0, 1, 0, 1),
	} {
		var text string
		for _, fact := range Describe(m) {
			text += fact.Value + "\n"
		}
		if !strings.Contains(text, want) || !strings.Contains(text, "each of 2 to 2 ") ||
			!strings.Contains(text, "all pairs by 0.31") {
			t.Errorf("want %q in\n%s", want, text)
		}
	}
}

func TestPicturesOfEnergiesAndFields(t *testing.T) {
	layers, field := pooledGratings(1, 0, 0, 0, 0, 0, 1, 4), pooledGratings(make([]float32, 8)...)
	f := field.Params.(*prior.Features)
	f.Form, f.Coupling, f.Weights = prior.FormField, prior.Matrix{}, kernel.View(1, 4, []float32{1, 0, 3, 2})
	for name, m := range map[string]*prior.Model{"pools.png": layers, "responses.png": field} {
		var names []string
		for _, p := range energyPictures(m, m.Params.(*prior.Features)) {
			names = append(names, p.Name)
			if p.Write(io.Discard) != nil {
				t.Error(p.Name, p.Write(io.Discard))
			}
		}
		if !slices.Equal(names, []string{"weights.png", "weights.svg", name}) {
			t.Error(names)
		}
	}
	// The weightier pool comes first, with its filters at the roots of their shares.
	u, _ := unitsOf(layers)
	for i, patch := range u.poolSheet(layers.Params.(*prior.Features)).Patches[:4] {
		if got := slices.Max(patch); got != []float32{1, 0.5, 0, 0}[i] {
			t.Errorf("member %d has contrast %g", i, got)
		}
	}
}

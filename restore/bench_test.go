package restore

import (
	"testing"

	"github.com/natprior/natprior/denoise"
	"github.com/natprior/natprior/raster/testimage"
)

// BenchmarkDeblurring runs beside the denoiser, whose time it is a multiple of.
func BenchmarkDeblurring(b *testing.B) {
	k := must(Motion(15, 30))
	photo := blur(testimage.Leaves(783, 521, 3, 1), k, 2.55)
	b.Run("denoise", func(b *testing.B) {
		for b.Loop() {
			must(denoise.Image(b.Context(), photo, denoise.Options{}))
		}
	})
	b.Run("restore", func(b *testing.B) {
		for b.Loop() {
			must(Image(b.Context(), photo, Options{Blur: k}))
		}
	})
}

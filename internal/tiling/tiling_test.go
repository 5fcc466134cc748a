package tiling

import (
	"image"
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/property"
)

func TestTilesCoverARegionOnce(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		side := rapid.IntRange(1, 5000)
		region := image.Rect(0, 0, side.Draw(t, "width"), side.Draw(t, "height")).Add(image.Pt(7, 9))
		tiles, area := Cut(region, rapid.SampledFrom([]int{0, 400}).Draw(t, "side")), 0
		for i, tile := range tiles {
			area += tile.Dx() * tile.Dy()
			if tile.Empty() || !tile.In(region) || i > 0 && tile.Overlaps(tiles[i-1]) {
				t.Fatalf("tile %v of %v", tile, tiles)
			}
		}
		if area != region.Dx()*region.Dy() {
			t.Fatalf("%v does not cover %v", tiles, region)
		}
	})
}

func TestLevelsAreMeansOfTheMirroredImage(t *testing.T) {
	var p Pyramid
	property.Check(t, func(t *rapid.T) {
		side, corner := rapid.IntRange(1, 30), rapid.IntRange(-20, 25)
		plane := kernel.NewMatrix(side.Draw(t, "height"), side.Draw(t, "width"))
		for i := range plane.Data {
			plane.Data[i] = float32(i * i % 101)
		}
		levels := make([]image.Rectangle, rapid.IntRange(1, 4).Draw(t, "levels"))
		for i := range levels {
			at := image.Pt(corner.Draw(t, "x"), corner.Draw(t, "y"))
			levels[i] = image.Rect(0, 0, side.Draw(t, "dx"), side.Draw(t, "dy")).Add(at)
		}
		p.Plan(1, levels...)
		p.Fill(image.Pt(plane.Cols, plane.Rows), Planes([]kernel.Matrix{plane}))
		for level, r := range levels {
			for _, at := range []image.Point{r.Min, r.Max.Sub(image.Pt(1, 1))} {
				var want float64
				n := 1 << level
				for i := range n * n {
					want += float64(plane.Row(Mirror(at.Y*n+i/n, plane.Rows))[Mirror(at.X*n+i%n, plane.Cols)])
				}
				if got := p.Levels[level][0].At(at.X, at.Y)[0]; math.Abs(float64(got)-want/float64(n*n)) > 1e-3 {
					t.Fatalf("level %d at %v is %g, not %g", level, at, got, want/float64(n*n))
				}
			}
		}
	})
}

package dataset

import (
	"math"
	"testing"

	"github.com/natprior/natprior/raster"
)

func TestBandsAreImagesOfTheirOwnAndNoDataIsAHole(t *testing.T) {
	const bands, noData = 5, -9999
	m := raster.New(4, 3, bands, false, raster.Int16)
	for i := range m.I16 {
		m.I16[i] = int16(i*i - 100)
	}
	m.NoData, m.I16[bands+1] = new(float64(noData)), noData
	set, band, row := SetOf(m), 0, make([]float32, 4)
	err := set.Each(t.Context(), func(image Image) error {
		whole := image.Read(row, 0, 0, 4, 1)
		if image.Channels != 1 || whole == (band == 1) ||
			math.Round(float64(row[0])*math.MaxInt16) != float64(m.I16[band]) {
			t.Errorf("band %d starts with %v", band, row)
		}
		band++
		return nil
	})
	if err != nil || band != bands || set.FullScale() != math.MaxInt16 {
		t.Errorf("got %d images of full scale %g: %v", band, set.FullScale(), err)
	}
}

package dataset

import (
	"bufio"
	"fmt"
	"math"
	"os"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/npy"
	"github.com/natprior/natprior/prior"
)

// ReadSamples reads a .npy matrix of numbers with one sample in each row. If
// limit is positive, it keeps at most that many rows, evenly spaced. Rows that
// hold NaN or an infinity are left out, and counted in dropped.
func ReadSamples(path string, limit int) (samples prior.Matrix, dropped int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return samples, 0, err
	}
	defer file.Close()
	if samples, err = readRows(file, limit); err != nil {
		return samples, 0, fmt.Errorf("%s: %w", path, err)
	}
	for i := range samples.Rows {
		if Finite(samples.Row(i)) {
			copy(samples.Row(i-dropped), samples.Row(i))
		} else {
			dropped++
		}
	}
	if dropped == samples.Rows {
		return prior.Matrix{}, dropped, fmt.Errorf(
			"%s: every row holds NaN or an infinity: remove or fill the columns that do", path)
	}
	return samples.Slice(0, samples.Rows-dropped, 0, samples.Cols), dropped, nil
}

func readRows(file *os.File, limit int) (prior.Matrix, error) {
	stat, err := file.Stat()
	if err != nil {
		return prior.Matrix{}, err
	}
	r := bufio.NewReaderSize(file, 1<<18)
	h, err := npy.ReadHeader(r, stat.Size())
	if err != nil {
		return prior.Matrix{}, err
	}
	rows := h.Rows
	if limit > 0 {
		rows = min(rows, limit)
	}
	switch {
	case h.Cols > prior.MaxInputs:
		return prior.Matrix{}, fmt.Errorf("its rows have %d values, above the limit of %d: is each sample a row?",
			h.Cols, prior.MaxInputs)
	case rows > maxValues/h.Cols:
		return prior.Matrix{}, fmt.Errorf("the matrix takes more than 8 GB: use at most %d samples", maxValues/h.Cols)
	}
	if err := checkMemory(0, float64(rows), h.Cols); err != nil {
		return prior.Matrix{}, err
	}
	samples := kernel.NewMatrix(rows, h.Cols)
	source := func(i int) int { return int(int64(i) * int64(h.Rows) / int64(rows)) }
	if h.Fortran {
		column := make([]float32, h.Rows)
		for j := 0; j < h.Cols && err == nil; j++ {
			err = npy.Values(r, h, column)
			for i := range rows {
				samples.Row(i)[j] = column[source(i)]
			}
		}
		return samples, err
	}
	for i, at := 0, 0; i < rows && err == nil; at++ {
		err = npy.Values(r, h, samples.Row(i))
		if at == source(i) {
			i++
		}
	}
	return samples, err
}

// Finite reports whether x is free of NaN, infinities and marks of missing data.
func Finite(x []float32) bool {
	for _, v := range x {
		if !(math.Float32frombits(math.Float32bits(v)&^(1<<31)) < maxValue) {
			return false
		}
	}
	return true
}

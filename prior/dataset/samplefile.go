package dataset

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/npy"
	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/prior"
)

// ReadSamples reads a .npy matrix of numbers with one sample in each row. "-" is standard
// input. If limit is positive, it keeps at most that many rows, evenly spaced. Rows that
// hold NaN or an infinity are left out, and counted in dropped.
func ReadSamples(path string, limit int) (samples prior.Matrix, dropped int, err error) {
	if samples, err = readMatrix(path, limit); err != nil {
		return samples, 0, err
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

// ReadSequence is [ReadSamples] for rows that are consecutive times. It keeps them all.
func ReadSequence(path string) (prior.Matrix, error) { return readMatrix(path, 0) }

func readMatrix(path string, limit int) (samples prior.Matrix, err error) {
	file, size := &source{File: walk.File{Input: path}}, int64(math.MaxInt64)
	if path != walk.Stdin {
		if file.Info, err = os.Stat(path); err != nil {
			return samples, err
		}
	}
	if file.regular() {
		size = file.Info.Size()
	}
	err = file.stream(func(r *bufio.Reader) (err error) {
		if samples, err = readRows(r, size, limit); err == io.EOF || err == io.ErrUnexpectedEOF {
			return errors.New("the array is cut short")
		}
		return err
	})
	if err != nil {
		return samples, fmt.Errorf("%s: %w", file.name(), err)
	}
	return samples, nil
}

func readRows(r io.Reader, size int64, limit int) (prior.Matrix, error) {
	h, err := npy.ReadHeader(r, size)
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
		if err := checkMemory(0, float64(h.Rows), 1); err != nil {
			return prior.Matrix{}, err
		}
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

package prior_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/natprior/natprior/prior"
)

func ExampleCurve_Shrink() {
	sparse := prior.Density{Family: prior.PowerLaw, Dims: 1, Scale: 1, Shape: 1}.Curve()
	for _, y := range []float64{1, 1.25, 2, 3} {
		fmt.Printf("%.4f\n", sparse.Shrink(y, 0.3))
	}
	// Output:
	// 0.0000
	// 0.3812
	// 1.5247
	// 2.6733
}

func ExampleRead() {
	model, err := prior.DCT(8, 3)
	if err != nil {
		log.Fatal(err)
	}
	var file bytes.Buffer
	if err := model.Write(&file); err != nil {
		log.Fatal(err)
	}
	model, err = prior.Read(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Kind, "of", model.Layout(), "with", model.Params.(*prior.Linear).Components, "components")
	// Output: dct of 8x8 colour patches with 189 components
}

func ExampleMatrixOf() {
	m, err := prior.MatrixOf([][]float64{{1, 2, 3}, {4, 5, 6}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Rows, m.Cols, m.Row(1), m.Transpose().Data)
	// Output: 2 3 [4 5 6] [1 4 2 5 3 6]
}

package restore

import (
	"errors"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/raster"
)

// A Kernel is a point spread function: the picture that a blur makes of one point. Its weights sum
// to 1.
type Kernel struct {
	weights kernel.Matrix
	// bounds places the weights around the point, which is at (0, 0).
	bounds image.Rectangle
}

// MaxKernelSide is the most pixels that a kernel can spread over, in either direction.
const MaxKernelSide = 1025

var errKernelSize = fmt.Errorf("the kernel would be more than %d pixels across", MaxKernelSide)

// Size returns the width and height of the part of the kernel that is not zero.
func (k *Kernel) Size() image.Point { return k.bounds.Size() }

// Gaussian returns a round Gaussian blur with a deviation of sigma pixels.
func Gaussian(sigma float64) (*Kernel, error) { return Ellipse{Major: sigma, Minor: sigma}.Kernel() }

// An Ellipse describes a Gaussian blur by its deviations along two axes, in pixels.
type Ellipse struct {
	Major float64 `json:"major"`
	Minor float64 `json:"minor"`
	// Angle is that of the major axis, in degrees counterclockwise from the horizontal.
	Angle float64 `json:"angle"`
}

// Kernel samples the Gaussian, to four deviations.
func (e Ellipse) Kernel() (*Kernel, error) {
	if !(min(e.Major, e.Minor) > 0) {
		return nil, errors.New("the deviation must be more than 0")
	}
	return sampled(4*max(e.Major, e.Minor), e.Angle, func(along, across float64) float64 {
		distance := math.Hypot(along/e.Major, across/e.Minor)
		if weight := math.Exp(-distance * distance / 2); weight > 1e-6 {
			return weight
		}
		return 0
	})
}

// Disk returns the blur of a lens that is out of focus: an even disk with a radius in pixels.
func Disk(radius float64) (*Kernel, error) {
	if !(radius > 0) {
		return nil, errors.New("the radius must be more than 0")
	}
	return sampled(radius, 0, func(x, y float64) float64 { return min(max(radius+0.5-math.Hypot(x, y), 0), 1) })
}

// Motion returns the blur of a steady movement by length pixels, at an angle in degrees
// counterclockwise from the horizontal.
func Motion(length, angle float64) (*Kernel, error) {
	if !(length > 0) {
		return nil, errors.New("the length must be more than 0")
	}
	// A pixel counts by its nearness to the line between the centres of the two ends.
	half := max(length-1, 0) / 2
	return sampled(half+1, angle, func(along, across float64) float64 {
		if weight := 1 - math.Hypot(max(math.Abs(along)-half, 0), across); weight > 1e-6 {
			return weight
		}
		return 0
	})
}

// sampled returns the kernel of a function that is zero beyond a radius, turned by an angle.
func sampled(radius, angle float64, weight func(along, across float64) float64) (*Kernel, error) {
	if radius > MaxKernelSide/2 {
		return nil, errKernelSize
	}
	r := int(radius + 0.5)
	sin, cos := math.Sincos(angle * math.Pi / 180)
	if math.IsNaN(sin) {
		return nil, errors.New("the angle must be a finite number")
	}
	weights := kernel.NewMatrix(2*r+1, 2*r+1)
	for i := range weights.Data {
		right, up := float64(i%weights.Cols-r), float64(r-i/weights.Cols)
		weights.Data[i] = float32(weight(right*cos+up*sin, up*cos-right*sin))
	}
	return newKernel(weights)
}

// KernelOf reads a picture of a point spread function on black, at any brightness. The point
// itself is at (Width/2, Height/2), rounded down. Colours are averaged.
func KernelOf(psf *raster.Image) (*Kernel, error) {
	if err := psf.Validate(); err != nil {
		return nil, err
	}
	psf = psf.Upright()
	if missing := psf.Missing(); missing != nil && slices.Contains(missing.Pixels, raster.NoValue) {
		return nil, errors.New("the kernel has values that are not finite")
	}
	used := psf.Range()
	scale := raster.Range{High: max(math.Abs(used.Low), math.Abs(used.High))}
	weights, rows := kernel.NewMatrix(psf.Height, psf.Width), kernel.Rows(kernel.NewMatrix(psf.Channels, psf.Width))
	for y := range psf.Height {
		psf.ReadRowIn(scale, rows, 0, y)
		for _, row := range rows {
			kernel.Axpy(weights.Row(y), row, 1)
		}
		if psf.Alpha {
			psf.ReadAlpha(rows[0], 0, y)
			kernel.Product(weights.Row(y), weights.Row(y), rows[0])
		}
	}
	return newKernel(weights)
}

// newKernel normalizes weights around their centre, and trims their zeros.
func newKernel(weights kernel.Matrix) (*Kernel, error) {
	var support image.Rectangle
	var sum float64
	for i, w := range weights.Data {
		if w != 0 {
			support = support.Union(pixelAt(image.Pt(i%weights.Cols, i/weights.Cols)))
			sum += float64(w)
		}
	}
	centre := image.Pt(weights.Cols/2, weights.Rows/2)
	switch reach := support.Union(pixelAt(centre)); {
	case support.Empty():
		return nil, errors.New("the kernel is empty: all its values are zero")
	case !(sum > 0):
		return nil, errors.New("the kernel's values must have a positive sum")
	case max(reach.Dx(), reach.Dy()) > MaxKernelSide:
		return nil, errKernelSize
	}
	k := &Kernel{within(weights, support).Clone(), support.Sub(centre)}
	kernel.Scale(k.weights.Data, k.weights.Data, float32(1/sum))
	return k, nil
}

func pixelAt(p image.Point) image.Rectangle { return image.Rectangle{p, p.Add(image.Pt(1, 1))} }

func within(m kernel.Matrix, r image.Rectangle) kernel.Matrix {
	return m.Slice(r.Min.Y, r.Max.Y, r.Min.X, r.Max.X)
}

// reach returns the size of the kernel together with its point.
func (k *Kernel) reach() image.Point { return k.bounds.Union(pixelAt(image.Point{})).Size() }

// offset returns where weight i lies from the point.
func (k *Kernel) offset(i int) image.Point {
	return image.Pt(i%k.weights.Cols, i/k.weights.Cols).Add(k.bounds.Min)
}

// peak returns the offset of the greatest weight.
func (k *Kernel) peak() image.Point {
	return k.offset(slices.Index(k.weights.Data, slices.Max(k.weights.Data)))
}

// halved returns the kernel on a grid of twice the spacing, as one site of a mosaic sees it. A
// weight between the points of that grid is shared among them.
func (k *Kernel) halved() (*Kernel, error) {
	r := k.reach().Div(2).Add(image.Pt(1, 1))
	half := kernel.NewMatrix(2*r.Y+1, 2*r.X+1)
	for i, w := range k.weights.Data {
		p := k.offset(i).Add(r.Mul(2))
		for corner := range 4 {
			half.Row((p.Y + corner/2) / 2)[(p.X+corner%2)/2] += w
		}
	}
	return newKernel(half)
}

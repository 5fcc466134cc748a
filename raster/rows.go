package raster

type sample interface{ uint8 | uint16 | float32 }

// ReadRow copies len(planes[0]) pixels, from (x, y) to the right, into one
// slice for each colour channel. Full scale becomes 1.
func (m *Image) ReadRow(planes [][]float32, x, y int) {
	m.read(planes[:m.Channels], (y*m.Width+x)*m.Samples())
}

// ReadAlpha copies the opacity of len(dst) pixels, from (x, y) to the right.
// Opaque is 1, as is every pixel of an image without alpha.
func (m *Image) ReadAlpha(dst []float32, x, y int) {
	if !m.Alpha {
		for i := range dst {
			dst[i] = 1
		}
		return
	}
	m.read([][]float32{dst}, (y*m.Width+x)*m.Samples()+m.Channels)
}

// WriteRow is the inverse of ReadRow. Integer samples are rounded and clipped,
// floats are stored as they are, and alpha is left alone. Calls that write
// different pixels may run at the same time.
func (m *Image) WriteRow(planes [][]float32, x, y int) {
	m.write(planes[:m.Channels], (y*m.Width+x)*m.Samples())
}

// read fills plane c from sample number at+c and those whole pixels after it.
func (m *Image) read(planes [][]float32, at int) {
	n, step, scale := len(planes[0]), m.Samples(), float32(1/m.FullScale())
	if n == 0 {
		return
	}
	for c, plane := range planes {
		switch m.Depth() {
		case Uint8:
			widen(plane[:n], m.U8[at+c:], step, scale)
		case Uint16:
			widen(plane[:n], m.U16[at+c:], step, scale)
		default:
			widen(plane[:n], m.F32[at+c:], step, scale)
		}
	}
}

// write is the inverse of read.
func (m *Image) write(planes [][]float32, at int) {
	n, step, scale := len(planes[0]), m.Samples(), float32(m.FullScale())
	if n == 0 {
		return
	}
	for c, plane := range planes {
		switch m.Depth() {
		case Uint8:
			narrow(m.U8[at+c:], plane[:n], step, scale)
		case Uint16:
			narrow(m.U16[at+c:], plane[:n], step, scale)
		default:
			for i, v := range plane[:n] {
				m.F32[at+c+i*step] = v
			}
		}
	}
}

func widen[T sample](dst []float32, src []T, step int, scale float32) {
	for i := range dst {
		dst[i] = float32(src[i*step]) * scale
	}
}

// narrow rounds src*scale to the nearest of 0…scale. NaN becomes 0.
func narrow[T uint8 | uint16](dst []T, src []float32, step int, scale float32) {
	for i, v := range src {
		v = float32(v*scale) + 0.5
		if !(v > 0) {
			v = 0
		} else if v > scale {
			v = scale
		}
		dst[i*step] = T(int32(v))
	}
}

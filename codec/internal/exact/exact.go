// Package exact holds the arithmetic that an encoder and a decoder must both do to the last bit,
// on any two machines.
//
// Values are float32, and every operation is one that IEEE 754 rounds in only one way. Sums of many
// products are taken in integers, where their order does not matter. Go may fuse a product with
// a sum, unless a conversion stands between them: so in this package, and in all that feeds a
// decoder, every such product is written float32(a * b).
package exact

import "math"

// Lanes divides the length of every vector.
const Lanes = 16

// Padded returns n rounded up to whole lanes.
func Padded(n int) int { return (n + Lanes - 1) &^ (Lanes - 1) }

// A Vector holds values in 16 bits each, in units that suit the largest.
type Vector struct {
	Words []int16
	Unit  float32
}

// Set makes v the vector x.
func (v *Vector) Set(x []float32) {
	if cap(v.Words) < len(x) {
		v.Words = make([]int16, len(x))
	}
	// The top word keeps a sum of products with bytes within 32 bits.
	top := float32(math.MaxInt16)
	if len(x) > 1<<9 {
		top = float32(1 << 24 / len(x))
	}
	v.Words = v.Words[:len(x)]
	v.Unit = quantize(v.Words, wholeLanes(x), top)
}

// A Matrix has a byte for each element and a gain for each column. The bytes of two rows alternate.
type Matrix struct {
	Pairs []int8
	Gains []float32
}

// NoFloor lets Mul keep negative results.
const NoFloor = -0x1.fffffep127

// Mul sets dst = max(base + x m, floor). x may be shorter than a column.
func (m *Matrix) Mul(dst, base []float32, x *Vector, floor float32) {
	n := len(wholeLanes(m.Gains))
	mulPairs(dst[:n], base[:n], x.Words, m.Pairs[:len(x.Words)*n], m.Gains, x.Unit, floor)
}

// AddBytes sets dst = base + a row.
func AddBytes(dst, base []float32, row []int8, a float32) {
	addBytes(wholeLanes(dst[:len(row)]), base[:len(row)], row, a)
}

// AddScaled sets dst = base + a x, for any length.
func AddScaled(dst, base, x []float32, a float32) { addScaled(dst, base[:len(dst)], x[:len(dst)], a) }

// AddProducts sets dst = (base + a x y) z.
func AddProducts(dst, base, x, y, z []float32, a float32) {
	n := len(wholeLanes(dst))
	addProducts(dst, base[:n], x[:n], y[:n], z[:n], a)
}

// LogMagnitude sets dst to log2(1 + |x|), within 0.008.
func LogMagnitude(dst, x []float32) { logMagnitude(wholeLanes(dst), x[:len(dst)]) }

// Exp2Plus sets dst = 2^x + a |y| z. The power is within 0.2%, for an x that is first held within
// ±maxExponent.
func Exp2Plus(dst, x, y, z []float32, a float32) {
	n := len(wholeLanes(dst))
	exp2Plus(dst, x[:n], y[:n], z[:n], a)
}

const (
	maxExponent = 30
	// WeightBits is the logarithm of the weight that Weigh gives the likeliest symbol.
	WeightBits = 18
)

// Weigh sets surprises to how far logits + biases lie below their highest, but no more than
// WeightBits, and weights to 2^(WeightBits - surprise) rounded down. It returns their sum.
func Weigh(weights []int32, surprises, logits, biases []float32) int32 {
	n := len(wholeLanes(logits))
	return weigh(weights[:n], surprises[:n], logits, biases[:n])
}

// AddWeights sets dst = dst + a weights.
func AddWeights(dst []float32, weights []int32, a float32) {
	addWeights(wholeLanes(dst), weights[:len(dst)], a)
}

func wholeLanes(x []float32) []float32 {
	if len(x) == 0 || len(x)%Lanes != 0 {
		panic("exact: vectors must fill whole lanes")
	}
	return x
}

// leastPeak keeps the unit of a vector of zeros finite.
const leastPeak = 0x1p-40

func quantizeGo(dst []int16, x []float32, top float32) float32 {
	peak := float32(leastPeak)
	for _, v := range x {
		peak = atLeast(Abs(v), peak)
	}
	factor := top / peak
	for i, v := range x {
		dst[i] = int16(math.RoundToEven(float64(v * factor)))
	}
	return peak / top
}

func mulPairsGo(dst, base []float32, x []int16, pairs []int8, gains []float32, unit, floor float32) {
	for j := range dst {
		var sum int32
		for i := 0; i < len(x); i += 2 {
			pair := pairs[i*len(dst)+2*j:]
			sum += int32(x[i])*int32(pair[0]) + int32(x[i+1])*int32(pair[1])
		}
		dst[j] = atLeast(base[j]+float32(float32(sum)*(gains[j]*unit)), floor)
	}
}

func addBytesGo(dst, base []float32, row []int8, a float32) {
	for i, v := range row {
		dst[i] = base[i] + float32(a*float32(v))
	}
}

func addScaledGo(dst, base, x []float32, a float32) {
	for i := range dst {
		dst[i] = base[i] + float32(a*x[i])
	}
}

func addProductsGo(dst, base, x, y, z []float32, a float32) {
	for i := range dst {
		dst[i] = (base[i] + float32(a*x[i]*y[i])) * z[i]
	}
}

func addWeightsGo(dst []float32, weights []int32, a float32) {
	for i, w := range weights {
		dst[i] += float32(a * float32(w))
	}
}

// logBend is the height of the parabola that corrects a straight line in each octave.
const logBend float32 = 0.3466

// Log2 is the logarithm of LogMagnitude, for a positive x.
func Log2(x float32) float32 {
	bits := int32(math.Float32bits(x))
	f := float32(float32(bits&(1<<23-1)) * 0x1p-23)
	return float32(bits>>23-127) + (f + float32(logBend*f*(1-f)))
}

func logMagnitudeGo(dst, x []float32) {
	for i := range dst {
		dst[i] = Log2(1 + Abs(x[i]))
	}
}

// 2^f is about 1 + f (expSlope + f expBend) from -1/2 to 1/2.
const expSlope, expBend float32 = 0.7029, 0.2399

// Exp2 is the power of Exp2Plus.
func Exp2(x float32) float32 {
	x = Clamp(x, -maxExponent, maxExponent)
	const rounder = 3 << 22 // leaves the nearest integer in the lowest bits
	shifted := x + rounder
	f := x - (shifted - rounder)
	power := 1 + float32(f*(expSlope+float32(f*expBend)))
	return math.Float32frombits(math.Float32bits(power) + math.Float32bits(shifted)<<23)
}

func exp2PlusGo(dst, x, y, z []float32, a float32) {
	for i := range dst {
		dst[i] = Exp2(x[i]) + float32(a*Abs(y[i])*z[i])
	}
}

func weighGo(weights []int32, surprises, logits, biases []float32) (total int32) {
	top := float32(NoFloor)
	for i, l := range logits {
		top = atLeast(l+biases[i], top)
	}
	for i, l := range logits {
		surprises[i] = Clamp(top-(l+biases[i]), 0, WeightBits)
		weights[i] = int32(Exp2(WeightBits - surprises[i]))
		total += weights[i]
	}
	return total
}

// Abs returns the magnitude of x.
func Abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

// Clamp holds x from low to high. NaN gives low.
func Clamp(x, low, high float32) float32 {
	if x = atLeast(x, low); x > high {
		return high
	}
	return x
}

func atLeast(x, low float32) float32 {
	if x > low {
		return x
	}
	return low
}

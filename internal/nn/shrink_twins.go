package nn

import "math"

// These are the portable twins of the kernels of shrink.go. They work on contiguous matrices with
// a row for each point, whose width is that of the per-filter vectors. The backward ones add to
// the gradients.
//
// They use lg and pow, which equal log2 and 2^x at whole exponents and are linear in between. Both
// are just the bits of a float read as an integer, and stacks are trained on these very functions.
// The gate is s(a) = 1 / (1 + pow(-a)).

const (
	mantissaUnit = 1 << 23
	exponentMask = 0xff << 23
	bitsOfOne    = 127 << 23
	// maxLogit keeps gates far from the subnormal numbers, which are slow.
	maxLogit = 24
	// maxEnergy does the same for the slope of lg.
	maxEnergy = 1 << 60
)

// sigmoid returns s(a) and its derivative. Past maxLogit the derivative stays at its last, tiny value.
func sigmoid(a float32) (s, ds float32) {
	bits := uint32(int32(min(max(a, -maxLogit), maxLogit)*-mantissaUnit) + bitsOfOne)
	s = 1 / (1 + math.Float32frombits(bits))
	return s, s * s * math.Float32frombits(bits&exponentMask)
}

func energyForwardGo(e, u, gain, offset, inverse []float32) {
	for i := range e {
		f := i % len(gain)
		a := u[i]*gain[f]*inverse[i/len(gain)*Lanes+f%Lanes] + offset[f]
		e[i] = float32(math.Float32bits(1+a*a)-bitsOfOne) * (0.5 / mantissaUnit)
	}
}

func energyBackwardGo(de, u, du, gain, dGain, offset, dOffset, inverse, dInverse []float32) {
	for i := range de {
		f := i % len(gain)
		lane := i/len(gain)*Lanes + f%Lanes
		a := u[i]*gain[f]*inverse[lane] + offset[f]
		da := de[i] * a * math.Float32frombits(2*bitsOfOne-math.Float32bits(min(1+a*a, maxEnergy))&exponentMask)
		du[i] += da * gain[f] * inverse[lane]
		dGain[f] += da * u[i] * inverse[lane]
		dInverse[lane] += da * u[i] * gain[f]
		dOffset[f] += da
	}
}

func mixForwardGo(t, u, c, logit []float32) {
	for i := range t {
		s, _ := sigmoid(logit[i])
		t[i] = c[i] + s*(u[i]-c[i])
	}
}

func mixBackwardGo(dt, u, du, c, dc, logit, dLogit []float32) {
	for i, d := range dt {
		s, ds := sigmoid(logit[i])
		dLogit[i] += d * ds * (u[i] - c[i])
		du[i] += d * s
		dc[i] += d - d*s
	}
}

// gateForwardGo sets z = s(logit + slope e) x + share c.
func gateForwardGo(z, x, logit, e, c, slope []float32, share float32) {
	for i := range z {
		s, _ := sigmoid(logit[i] + slope[i%len(slope)]*e[i])
		z[i] = s*x[i] + share*c[i]
	}
}

func gateBackwardGo(dz, x, dx, logit, dLogit, e, de, slope, dSlope []float32) {
	for i, d := range dz {
		f := i % len(slope)
		s, ds := sigmoid(logit[i] + slope[f]*e[i])
		da := d * ds * x[i]
		dx[i] += d * s
		dLogit[i] += da
		de[i] += da * slope[f]
		dSlope[f] += da * e[i]
	}
}

func keptShare(x, y, k float32) float32 {
	q := (x - y) * k * (x - y) * k
	return 1 / (1 + min(q*q, maxEnergy))
}

func redescendForwardGo(x, y, k, offset []float32) {
	for i := range x {
		x[i] = y[i] + ((x[i]-y[i])*keptShare(x[i], y[i], k[i]) + offset[i])
	}
}

// redescendBackwardGo replaces d by the gradient of x, and adds that of log k to dLog.
func redescendBackwardGo(d, x, y, k, dLog []float32) {
	for i := range d {
		g := keptShare(x[i], y[i], k[i])
		dLog[i] += 4 * d[i] * g * (g - 1) * (x[i] - y[i])
		d[i] *= g * (4*g - 3)
	}
}

// spreadLanesGo sets four values of k and of offset from every width-th of inverse and shift.
func spreadLanesGo(k, offset, inverse, shift []float32, width int) {
	for i := range k {
		k[i], offset[i] = inverse[i/4*width], shift[i/4*width]
	}
}

package kernel

import "math"

// The steps of a shrinkage stage work on contiguous matrices with a patch in
// each row and a filter in each column. The number of columns, a multiple of
// eight, is the length of the per-filter vector.
//
// They use lg and pow, which equal log2 and 2^x at whole exponents and are
// linear in between. Both are just the bits of a float read as an integer, and
// stacks are trained on these very functions. The gate is
// s(a) = 1 / (1 + pow(-a)).

const (
	mantissaUnit = 1 << 23
	exponentMask = 0xff << 23
	bitsOfOne    = 127 << 23
	// maxLogit keeps gates far from the subnormal numbers, which are slow.
	maxLogit = 24
)

// Energy sets e = lg(1 + u² perFilter perPatch) / 2.
func Energy(e, u, perFilter, perPatch []float32) {
	energy(e, u[:len(e)], perFilter, perPatch[:patchCount(e, perFilter)])
}

// EnergyBack takes the gradient de back through Energy, adding to du and to
// dPerFilter.
func EnergyBack(du, de, u, perFilter, dPerFilter, perPatch []float32) {
	n := len(du)
	energyBack(du, de[:n], u[:n], perFilter, dPerFilter[:len(perFilter)], perPatch[:patchCount(du, perFilter)])
}

// Mix sets t = c + s(logit) (u - c).
func Mix(t, u, c, logit []float32) { mix(t, u[:len(t)], c[:len(t)], logit[:len(t)]) }

// MixBack takes the gradient dt back through Mix. It sets du, adds to dc, and
// replaces logit by its gradient.
func MixBack(du, dc, dt, u, c, logit []float32) {
	n := len(du)
	mixBack(du, dc[:n], dt[:n], u[:n], c[:n], logit[:n])
}

// Gate sets z = s(logit + slope e) t, with a slope per filter.
func Gate(z, t, logit, e, slope []float32) {
	n := patchCount(z, slope) * len(slope)
	gate(z, t[:n], logit[:n], e[:n], slope)
}

// GateBack takes the gradient dz back through Gate. It sets dt and de, adds to
// dSlope, and replaces logit by its gradient.
func GateBack(dt, de, dz, t, logit, e, slope, dSlope []float32) {
	n := patchCount(dt, slope) * len(slope)
	gateBack(dt, de[:n], dz[:n], t[:n], logit[:n], e[:n], slope, dSlope[:len(slope)])
}

func patchCount(values, perFilter []float32) int {
	if len(perFilter)%8 != 0 || len(values)%len(perFilter) != 0 {
		panic("kernel: rows must be whole, and a multiple of eight long")
	}
	return len(values) / len(perFilter)
}

// sigmoid returns s(a) and its derivative. Past maxLogit the derivative stays
// at its last, tiny value.
func sigmoid(a float32) (s, ds float32) {
	bits := uint32(int32(min(max(a, -maxLogit), maxLogit)*-mantissaUnit) + bitsOfOne)
	s = 1 / (1 + math.Float32frombits(bits))
	return s, s * s * math.Float32frombits(bits&exponentMask)
}

func energyGo(e, u, perFilter, perPatch []float32) {
	for p, level := range perPatch {
		for f, scale := range perFilter {
			i := p*len(perFilter) + f
			e[i] = float32(math.Float32bits(1+u[i]*u[i]*(scale*level))-bitsOfOne) * (0.5 / mantissaUnit)
		}
	}
}

func energyBackGo(du, de, u, perFilter, dPerFilter, perPatch []float32) {
	for p, level := range perPatch {
		for f, scale := range perFilter {
			i := p*len(perFilter) + f
			exponent := math.Float32bits(1+u[i]*u[i]*(scale*level)) & exponentMask
			d := de[i] * math.Float32frombits(2*bitsOfOne-exponent) * u[i] * level
			du[i] += d * scale
			dPerFilter[f] += 0.5 * d * u[i]
		}
	}
}

func mixGo(t, u, c, logit []float32) {
	for i := range t {
		s, _ := sigmoid(logit[i])
		t[i] = c[i] + s*(u[i]-c[i])
	}
}

func mixBackGo(du, dc, dt, u, c, logit []float32) {
	for i := range du {
		s, ds := sigmoid(logit[i])
		d := dt[i]
		logit[i] = d * ds * (u[i] - c[i])
		du[i] = d * s
		dc[i] += d - d*s
	}
}

func gateGo(z, t, logit, e, slope []float32) {
	for row := 0; row < len(z); row += len(slope) {
		for f, k := range slope {
			s, _ := sigmoid(logit[row+f] + k*e[row+f])
			z[row+f] = s * t[row+f]
		}
	}
}

func gateBackGo(dt, de, dz, t, logit, e, slope, dSlope []float32) {
	for row := 0; row < len(dt); row += len(slope) {
		for f, k := range slope {
			i := row + f
			s, ds := sigmoid(logit[i] + k*e[i])
			d := dz[i] * ds * t[i]
			dSlope[f] += d * e[i]
			logit[i], de[i], dt[i] = d, d*k, dz[i]*s
		}
	}
}

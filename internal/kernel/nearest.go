package kernel

// Distance returns the sum of squared differences between a window, whose
// width is a multiple of eight, and a patch that holds as many values row by row.
func Distance(patch []float32, window Matrix) float32 {
	if window.Cols%8 != 0 {
		panic("kernel: the width of a window must be a multiple of eight")
	}
	return distance(patch[:window.Rows*window.Cols], window.Data[:window.span()], window.Cols, window.Stride)
}

// Cheapest returns the first i at which cost[i] + price[i] is least. The length
// of cost is a positive multiple of eight. Sums that are NaN or infinite never
// win; if there are no others, the result is 0.
func Cheapest(cost, price []float32) int {
	if len(cost) == 0 || len(cost)%8 != 0 {
		panic("kernel: the number of costs must be a positive multiple of eight")
	}
	return cheapest(cost, price[:len(cost)])
}

// AddProduct sets dst = dst + x y, value by value.
func AddProduct(dst, x, y []float32) { addProduct(dst, x[:len(dst)], y[:len(dst)]) }

// noCost is what a sum must be below to count in Cheapest.
const noCost = 3e38

func distanceGo(patch, window []float32, cols, stride int) (sum float32) {
	for y := 0; y*cols < len(patch); y++ {
		row := window[y*stride:][:cols]
		for x, v := range patch[y*cols:][:cols] {
			sum += (v - row[x]) * (v - row[x])
		}
	}
	return sum
}

func cheapestGo(cost, price []float32) (best int) {
	least := float32(noCost)
	for i, c := range cost {
		if c+price[i] < least {
			least, best = c+price[i], i
		}
	}
	return best
}

func addProductGo(dst, x, y []float32) {
	for i := range dst {
		dst[i] += x[i] * y[i]
	}
}

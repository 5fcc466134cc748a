package denoise

// noiseSpread is about the most that eight neighbours differ by noise alone, in deviations, and
// sceneFactor how much further a spike must lie for what they differ beyond that. It keeps the
// sharpest stars from counting as spikes.
const noiseSpread, sceneFactor = 3, 4

// despikeGo sets out to the pixels from middle[1] on, with each spike replaced by the middle of its
// neighbours' range, and returns how many there were. That range leaves out the highest and the
// lowest neighbour, so that two spikes cannot hide one another.
func despikeGo(out, above, middle, below, deviations []float32) (count float32) {
	for i := range out {
		highest, lowest := max(middle[i], middle[i+2]), min(middle[i], middle[i+2])
		high, low := lowest, highest
		for _, v := range [...]float32{above[i], above[i+1], above[i+2], below[i], below[i+1], below[i+2]} {
			high, highest = max(high, min(highest, v)), max(highest, v)
			low, lowest = min(low, max(lowest, v)), min(lowest, v)
		}
		margin := spikeDeviations*deviations[i] + spikeContrast + sceneFactor*max(high-low-noiseSpread*deviations[i], 0)
		if out[i] = middle[i+1]; max(out[i]-high, low-out[i]) > margin {
			out[i], count = (high+low)/2, count+1
		}
	}
	return count
}

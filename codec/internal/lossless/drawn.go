package lossless

import (
	"math/bits"
	"slices"

	"github.com/natprior/natprior/codec/internal/rangecoder"
)

// A drawnCoder codes text, graphics and masks, whose pixels are mostly the same as some earlier ones. It needs no
// model. It offers as candidates the pixels that last followed the same neighbours, for three sizes of
// neighbourhood, then the pixels to the left and above. Any other is coded against a prediction.
type drawnCoder struct {
	coder rangecoder.Coder
	// followers are by neighbourhood, from the largest.
	followers [orders][]follower
	// goesOn is the chance that a flat area does, by how far it is known to reach.
	goesOn [8]rangecoder.Chance
	// hits is by the candidate's rank, by the set of sources that offer it, by its streak, and by whether the
	// pixels to the left and above were misses.
	hits [3][1 << sources][4][4]rangecoder.Chance
	// completions has the last pixel whose first planes had some values, and completed the chance that
	// it is right, by plane and by whether it was for the plane before.
	completions [1 << 12]pixel
	completed   [pixelPlanes][2]rangecoder.Chance
	// errors are by plane and by the bits of the contrast nearby, or of the error in the plane before.
	errors [pixelPlanes][18]rangecoder.Magnitudes
}

// A pixel has the symbols of up to pixelPlanes planes, the first in its lowest 16 bits.
type pixel uint64

const (
	pixelPlanes = 4
	orders      = 3
	sources     = orders + 2
	// Rows have so many pixels beyond each end.
	rowMargin = 3
)

func (p pixel) symbol(plane int) int { return int(uint16(p >> (16 * plane))) }

// A follower is what came after a neighbourhood with some hash, and how many times in a row.
type follower struct {
	pixel  pixel
	check  uint32
	streak uint8
}

func mixed(hash uint64, pixels ...pixel) uint64 {
	for _, p := range pixels {
		hash = bits.RotateLeft64((hash+uint64(p))*0x9e3779b97f4a7c15, 29)
	}
	return hash
}

// codeDrawn writes or reads all planes, pixelPlanes at a time.
func codeDrawn(coder *rangecoder.Coder, p Planes) {
	for first := 0; first < len(p.Symbols); first += pixelPlanes {
		group, last := p, min(first+pixelPlanes, len(p.Symbols))
		group.Symbols, group.Tops = p.Symbols[first:last], p.Tops[first:last]
		if slices.Max(group.Tops) > 0 {
			d := &drawnCoder{coder: *coder}
			d.code(group)
			*coder = d.coder
		}
	}
}

func (d *drawnCoder) code(p Planes) {
	for i := range d.followers {
		d.followers[i] = make([]follower, 1<<min(bits.Len(uint(p.Size.X*p.Size.Y/4)), 18-2*i))
	}
	// rows has the present row, then those above it. They start as zeros.
	var rows [4][]pixel
	for i := range rows {
		rows[i] = make([]pixel, p.Size.X+2*rowMargin)
	}
	missed := make([]uint8, p.Size.X+1)
	for y := range p.Size.Y {
		rows = [4][]pixel{rows[3], rows[0], rows[1], rows[2]}
		row := rows[0][rowMargin:][:p.Size.X]
		clear(row)
		for plane := 0; plane < len(p.Symbols) && !d.coder.Decoding(); plane++ {
			for x, symbol := range p.Symbols[plane][y*p.Stride:][:len(row)] {
				row[x] |= pixel(symbol) << (16 * plane)
			}
		}
		for x := range rowMargin {
			rows[0][x] = rows[1][rowMargin]
		}
		for x := range row {
			row[x] = d.codePixel(&rows, x, missed, p.Tops)
		}
		for x := range rowMargin {
			rows[0][rowMargin+len(row)+x] = row[len(row)-1]
		}
		for plane := 0; plane < len(p.Symbols) && d.coder.Decoding(); plane++ {
			for x, value := range row {
				p.Symbols[plane][y*p.Stride+x] = uint16(value.symbol(plane))
			}
		}
	}
}

// codePixel has in missed whether the pixel to the left, and those above from here on, were not candidates.
func (d *drawnCoder) codePixel(rows *[4][]pixel, x int, missed []uint8, tops []int) pixel {
	own, above, second := (*[4]pixel)(rows[0][x:]), (*[7]pixel)(rows[1][x:]), (*[7]pixel)(rows[2][x:])
	left, up, value, count := own[2], above[3], own[3], rangecoder.Count
	var refused [sources + 1]pixel
	rank, misses := 0, missed[x]+2*missed[x+1]
	missed[x+1] = 0
	if (left^up)|(left^above[2])|(left^above[4])|(left^own[1])|(left^second[3])|(left^above[5]) == 0 {
		reach := count(left == own[0] && left == above[1]) + 2*count(left == above[6] && left == second[5]) +
			4*count(left == rows[3][x+3] && left == second[2])
		if d.coder.Adaptive(&d.goesOn[reach], value == left) {
			return left
		}
		refused[0], rank = left, 1
	}
	var hashes [orders]uint64
	hashes[2] = mixed(1, left, up)
	hashes[1] = mixed(hashes[2], above[2], above[4], own[1], second[3])
	hashes[0] = mixed(hashes[1], own[0], above[1], above[5], second[2], second[4], rows[3][x+3],
		above[6], second[1], second[5])
	offers, streaks, valid := [sources]pixel{orders: left, up}, [sources]uint8{}, 3<<orders
	var slots [orders]*follower
	for i, hash := range hashes {
		f := &d.followers[i][hash&uint64(len(d.followers[i])-1)]
		slots[i], offers[i], streaks[i] = f, f.pixel, f.streak
		valid |= count(f.check == uint32(hash>>32)) << i
	}
	found := false
	for i, offer := range offers {
		if valid>>i&1 == 0 || slices.Contains(refused[:rank], offer) {
			continue
		}
		set := 0
		for k, other := range offers {
			set |= count(other == offer) << k
		}
		if found = d.coder.Adaptive(&d.hits[min(rank, 2)][set&valid][streaks[i]][misses], value == offer); found {
			value = offer
			break
		}
		refused[rank], rank = offer, rank+1
	}
	if !found {
		value, missed[x+1] = d.codeNew(value, left, up, above[2], above[4], tops), 1
	}
	for i, f := range slots {
		streak := min(f.streak+1, 3) * uint8(valid>>i&count(f.pixel == value))
		*f = follower{value, uint32(hashes[i] >> 32), streak}
	}
	return value
}

// codeNew codes a pixel plane by plane. Each is predicted as in JPEG-LS, plus the error in the plane before.
func (d *drawnCoder) codeNew(value, left, up, corner, right pixel, tops []int) (coded pixel) {
	var slots [pixelPlanes]*pixel
	lastError, wasRight := 0, false
	for plane, top := range tops {
		w, n, nw, ne := left.symbol(plane), up.symbol(plane), corner.symbol(plane), right.symbol(plane)
		symbol := value.symbol(plane)
		predicted, contrast := min(max(w+n-nw, min(w, n)), max(w, n)), max(w, n, nw, ne)-min(w, n, nw, ne)
		known := false
		slots[plane] = &d.completions[mixed(uint64(plane), coded)%uint64(len(d.completions))]
		if plane > 0 {
			guess := min(slots[plane].symbol(plane), top)
			if known = d.coder.Adaptive(&d.completed[plane][rangecoder.Count(wasRight)], symbol == guess); known {
				symbol = guess
			}
			contrast = contrast/4 + max(lastError, -lastError)
		}
		guess := min(max(predicted+lastError, 0), top)
		if !known {
			chances := &d.errors[plane][bits.Len(uint(contrast))]
			symbol = min(max(guess+d.coder.Signed(chances, symbol-guess), 0), top)
		}
		coded, lastError, wasRight = coded|pixel(symbol)<<(16*plane), symbol-predicted, known
	}
	for _, slot := range slots[:len(tops)] {
		*slot = coded
	}
	return coded
}

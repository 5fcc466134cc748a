package pyramid

import (
	"image"
	"math"
	"runtime"
)

// Tiles are as large as memory allows, since each repeats the work of a border
// around it.
const (
	// All workers together take about baseMemory bytes plus memoryPerPixel for
	// each pixel of the job, at workingBytes for each pixel of a tile.
	baseMemory     = 50 << 20
	memoryPerPixel = 4
	workingBytes   = 56
	minTileSide    = 160
	maxTileSide    = 1100
)

// Cut divides region into nearly equal tiles, if it can into a number that the
// workers share evenly. side, unless zero, replaces the choice by memory.
func Cut(region image.Rectangle, side int) (tiles []image.Rectangle) {
	width, height, workers := region.Dx(), region.Dy(), runtime.GOMAXPROCS(0)
	if side == 0 {
		memory := float64(baseMemory+memoryPerPixel*width*height) / float64(workers)
		side = min(max(int(math.Sqrt(memory/workingBytes))-100, 2*minTileSide), maxTileSide)
	}
	across, down := (width+side-1)/side, (height+side-1)/side
	for across*down%workers != 0 && across*down < 8*workers {
		if width/across > height/down && width/(across+1) >= minTileSide/2 {
			across++
		} else if height/(down+1) >= minTileSide/2 {
			down++
		} else {
			break
		}
	}
	for i := range down {
		for j := range across {
			tiles = append(tiles, image.Rect(j*width/across, i*height/down, (j+1)*width/across, (i+1)*height/down).Add(region.Min))
		}
	}
	return tiles
}

// Reserve takes the memory for the largest of the tiles at once, so that Plan
// need not grow it step by step.
func (p *Pyramid) Reserve(size image.Point, planes int, tiles []image.Rectangle, reach [Levels]int) {
	inner := tiles[len(tiles)/2].Size().Add(image.Pt(Block, Block))
	corner := image.Pt(max(size.X-inner.X, 0)/2, max(size.Y-inner.Y, 0)/2)
	p.Plan(size, planes, image.Rectangle{Min: corner, Max: corner.Add(inner)}, reach)
}

package tiling

import (
	"cmp"
	"context"
	"image"
	"math"
	"runtime"
	"sync"

	"github.com/natprior/natprior/internal/parallel"
)

// Tiles are as large as memory allows, since each repeats the work of a border
// around it.
const (
	// All workers together take about baseMemory bytes plus memoryPerPixel for
	// each pixel of the job, at workingBytes for each pixel of a tile.
	baseMemory     = 30 << 20
	memoryPerPixel = 3
	workingBytes   = 60
	minTileSide    = 160
	maxTileSide    = 1100
)

// Work that slides down its tile in bands of BandRows repeats only the borders at its sides. It takes
// columnBytes for each column. stripRows keeps progress and interruption prompt.
const (
	BandRows    = 64
	columnBytes = 34 << 10
	stripRows   = 3200
)

// workerMemory returns the bytes that each worker may take.
func workerMemory(region image.Rectangle) float64 {
	return float64(baseMemory+memoryPerPixel*region.Dx()*region.Dy()) / float64(runtime.GOMAXPROCS(0))
}

// Cut divides region into nearly equal tiles, if it can into a number that the
// workers share evenly. side, unless zero, replaces the choice by memory.
func Cut(region image.Rectangle, side int) []image.Rectangle {
	byMemory := min(max(int(math.Sqrt(workerMemory(region)/workingBytes))-100, 2*minTileSide), maxTileSide)
	return cut(region, cmp.Or(side, byMemory), cmp.Or(side, byMemory))
}

// Strips is Cut for work that slides.
func Strips(region image.Rectangle, side int) []image.Rectangle {
	byMemory := min(max(int(workerMemory(region)/columnBytes)-100, 2*minTileSide), 2*maxTileSide)
	return cut(region, cmp.Or(side, byMemory), cmp.Or(side, stripRows))
}

func cut(region image.Rectangle, columns, rows int) (tiles []image.Rectangle) {
	width, height, workers := region.Dx(), region.Dy(), runtime.GOMAXPROCS(0)
	across, down := (width+columns-1)/columns, (height+rows-1)/rows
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
			tile := image.Rect(j*width/across, i*height/down, (j+1)*width/across, (i+1)*height/down)
			tiles = append(tiles, tile.Add(region.Min))
		}
	}
	return tiles
}

// A Worker works on one tile after another, reusing its memory.
type Worker interface {
	// Plan takes the memory for a tile.
	Plan(tile image.Rectangle)
	// Run works on the tile of the last Plan.
	Run(tile image.Rectangle)
}

// Run spreads the tiles over as many workers as there are cores. It calls done, unless
// that is nil, with the number of finished tiles, never from two goroutines at once.
func Run(ctx context.Context, tiles []image.Rectangle, newWorker func() Worker, done func(tiles int)) error {
	// A tile in the middle has a border on all sides. Planning for it first saves
	// growing the memory step by step.
	region := tiles[0].Union(tiles[len(tiles)-1])
	largest := tiles[len(tiles)/2].Inset(-8)
	largest = largest.Add(region.Min.Add(region.Max).Sub(largest.Min).Sub(largest.Max).Div(2)).Intersect(region)

	workers := make([]Worker, parallel.Workers(len(tiles)))
	var mu sync.Mutex
	finished := 0
	return parallel.Try(ctx, len(tiles), func(w, i int) error {
		if workers[w] == nil {
			workers[w] = newWorker()
			if len(tiles) > len(workers) {
				workers[w].Plan(largest)
			}
		}
		workers[w].Plan(tiles[i])
		workers[w].Run(tiles[i])
		mu.Lock()
		defer mu.Unlock()
		finished++
		if done != nil {
			done(finished)
		}
		return nil
	})
}

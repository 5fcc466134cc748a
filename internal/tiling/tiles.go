package tiling

import (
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
		if finished++; done != nil {
			done(finished)
		}
		return nil
	})
}

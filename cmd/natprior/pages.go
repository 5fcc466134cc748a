package main

import (
	"context"
	"fmt"
	"runtime"

	"github.com/natprior/natprior/raster"
	"golang.org/x/sync/errgroup"
)

// smallPage is the most pixels at which one page cannot keep every core busy.
const smallPage = 1 << 19

func hasSmallPages(r *raster.Reader) bool { return r.Info.Width*r.Info.Height <= smallPage }

// A pageFunc returns the result of page number i.
type pageFunc func(ctx context.Context, i int, page *raster.Image, progress func(float64)) (*raster.Image, error)

// mapPages writes the result of each page of an input. While a page is computed, the one before
// it is written and the next is read, and small pages are computed side by side.
func mapPages(ctx context.Context, input string, r *raster.Reader, w *raster.Writer, compute pageFunc,
	progress func(float64)) error {
	workers := 1
	if hasSmallPages(r) {
		workers = runtime.GOMAXPROCS(0)
	}
	group, ctx := errgroup.WithContext(ctx)
	// The results wait in the order of their pages.
	results, computing := make(chan chan *raster.Image, workers-1), make(chan struct{}, workers)
	group.Go(func() error {
		defer close(results)
		for i := 0; i < r.Stack.Pages && ctx.Err() == nil; i++ {
			page, err := r.Page(i)
			if err != nil {
				return inputError{err}
			}
			computing <- struct{}{}
			result := make(chan *raster.Image, 1)
			group.Go(func() error {
				defer func() { <-computing }()
				defer close(result)
				out, err := compute(ctx, i, page, func(done float64) {
					if i%workers == 0 {
						progress((float64(i) + done) / float64(r.Stack.Pages))
					}
				})
				if err != nil {
					return inputError{fmt.Errorf("%s: page %d: %w", input, i+1, err)}
				}
				result <- out
				return nil
			})
			select {
			case results <- result:
			case <-ctx.Done():
			}
		}
		return ctx.Err()
	})
	group.Go(func() error {
		for result := range results {
			page := <-result
			if page == nil {
				return nil // its own error ends the group
			}
			if err := w.WritePage(page); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

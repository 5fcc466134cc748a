// Package parallel spreads numbered jobs over the processors.
//
// The number of workers is runtime.GOMAXPROCS. Callers keep results
// independent of it by cutting work into jobs of a fixed size and combining
// the jobs' results in the order of their numbers.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Workers returns how many workers For and Try use for n jobs.
func Workers(n int) int { return max(1, min(n, runtime.GOMAXPROCS(0))) }

// For calls job(worker, i) for every i in [0, n) and waits for all of them.
// Calls with the same worker, which is below Workers(n), never overlap, so it
// may index scratch memory.
func For(n int, job func(worker, i int)) {
	var next atomic.Int64
	work := func(worker int) {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			job(worker, i)
		}
	}
	var wg sync.WaitGroup
	for worker := 1; worker < Workers(n); worker++ {
		wg.Go(func() { work(worker) })
	}
	work(0)
	wg.Wait()
}

// Try is For with jobs that can fail. It starts no further job after an error
// or once ctx is done, and returns the first of these causes.
func Try(ctx context.Context, n int, job func(worker, i int) error) error {
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for worker := range Workers(n) {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := job(worker, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

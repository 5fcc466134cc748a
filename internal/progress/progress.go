// Package progress is how all long work in the library reports on itself. Package
// prior gives its two types their public names.
package progress

// A Report says how far some work has come.
type Report struct {
	// Stage names the present part of the work.
	Stage string
	// Step counts up to Total within the stage. Where the stage runs until it
	// converges, Total is an estimate that may change. It is zero if unknown.
	Step, Total int
	// Objective is the value being minimized, or zero if the stage has none.
	Objective float64
}

// Share returns the part of the stage that is done, or zero if that is unknown.
func (r Report) Share() float64 {
	if r.Total <= 0 {
		return 0
	}
	return float64(r.Step) / float64(r.Total)
}

// A Func receives reports, never from two goroutines at once. It may be nil.
type Func func(Report)

// Send passes r to f, unless f is nil.
func (f Func) Send(r Report) {
	if f != nil {
		f(r)
	}
}

// Count sends the report of a stage that has no objective.
func (f Func) Count(stage string, step, total int) {
	f.Send(Report{Stage: stage, Step: step, Total: total})
}

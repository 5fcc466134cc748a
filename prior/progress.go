package prior

import "github.com/natprior/natprior/internal/progress"

// Progress says how far a call has come. It is
//
//	struct {
//		Stage       string  // the present part of the work
//		Step, Total int     // within the stage; Total may be an estimate, or 0 if unknown
//		Objective   float64 // the value being minimized, or 0 if there is none
//	}
//
// and its method Share returns Step/Total.
type Progress = progress.Report

// ProgressFunc is func(Progress), the type of the field Progress in the options of
// every long call in this library. It may be nil, and is never called from two
// goroutines at once.
type ProgressFunc = progress.Func

package prior

import "fmt"

// A Window says how plain samples were cut from pictures. Unlike patches they
// keep their means. A sample lists its views, the left one first, or its frames
// in order of time; each of those lists its planes, row by row.
type Window struct {
	Side   int `json:"side"`
	Planes int `json:"planes"`          // 1 for grey, 3 for luma and chroma
	Views  int `json:"views,omitzero"`  // 2 for stereo pairs
	Frames int `json:"frames,omitzero"` // 2 or more for blocks of video
}

// Layout returns the layout of the window's samples.
func (w Window) Layout() Layout {
	return Layout{Columns: w.Tiles() * w.Planes * w.Side * w.Side, Window: w}
}

// Tiles returns the number of views or frames in a sample.
func (w Window) Tiles() int { return max(1, w.Views, w.Frames) }

// String describes the window, for example as "16x16 stereo patches".
func (w Window) String() string {
	switch {
	case w.Views > 0:
		return fmt.Sprintf("%dx%[1]d stereo patches", w.Side)
	case w.Frames > 0:
		return fmt.Sprintf("%dx%[1]d video blocks of %d frames", w.Side, w.Frames)
	}
	return Layout{Patch: w.Side, Planes: w.Planes}.String() + " with their means"
}

func (w Window) sound() bool {
	return w.Side >= 2 && w.Side <= MaxInputs && (w.Planes == 1 || w.Planes == 3) &&
		(w.Frames == 0 && (w.Views == 0 || w.Views == 2) || w.Views == 0 && w.Frames >= 2 && w.Frames <= MaxInputs)
}

// Geometry returns the arrangement of a vector's values in the pictures that it
// came from, whether or not it keeps its mean. It is zero if that is not known.
func (l Layout) Geometry() Window {
	if l.Columns > 0 {
		return l.Window
	}
	return Window{Side: l.Patch, Planes: l.Planes}
}

package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// explainNone says why the clips hold no block.
func (b *blocks) explainNone(clips []*clip) error {
	if len(clips) == 0 {
		return errors.New("the video has no frames")
	}
	longest := slices.MaxFunc(clips, func(a, b *clip) int { return len(a.changes) - len(b.changes) })
	return errors.New(cmp.Or(b.unfit(longest),
		"the blocks are too large to be kept of so much video: use fewer frames, or a smaller lag"))
}

// unfit says why a clip holds no block, if that is so.
func (b *blocks) unfit(c *clip) string {
	longest, lit := 0, false
	for _, s := range c.shots {
		lit = lit || !s.picture.Empty()
		if min(s.picture.Dx(), s.picture.Dy()) >= b.side {
			longest = max(longest, s.end-s.first)
		}
	}
	switch {
	case longest >= b.span:
		return ""
	case len(c.changes) == 1 && b.span > 1:
		return fmt.Sprintf("%s is only one frame, and a block of video spans %d", c.name, b.span)
	case !lit:
		return c.name + " is black"
	case longest == 0:
		return fmt.Sprintf("the picture of %s is smaller than a block of %dx%[2]d pixels", c.name, b.side)
	case len(c.shots) > 1:
		return fmt.Sprintf("the longest shot of %s has %d frames, too few for a block that spans %d",
			c.name, longest, b.span)
	}
	return fmt.Sprintf("%s has %d frames, too few for a block that spans %d", c.name, longest, b.span)
}

// describe tells what becomes of the clips.
func (b *blocks) describe(f *footage, note func(string)) {
	cuts, barred := 0, 0
	for _, c := range f.clips {
		if why := b.unfit(c); why != "" {
			note("passed over: " + why)
			continue
		}
		cuts += len(c.shots) - 1
		if slices.ContainsFunc(c.shots, func(s shot) bool { return s.picture.Size() != c.size }) {
			barred++
		}
	}
	text := fmt.Sprint("read ", f.frames, " frames")
	if cuts > 0 {
		text += fmt.Sprintf("; no block crosses a scene cut (%d found)", cuts)
	}
	if barred > 0 {
		text += "; black bars are left out"
	}
	if f.thinned {
		text += fmt.Sprintf("; kept %d pieces from all over them", len(f.pieces))
	}
	note(text)
}

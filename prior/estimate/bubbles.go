package estimate

import (
	"cmp"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/prior"
)

// Bubbles take blocks of bubbleFrames frames. Longer blocks pool over more time
// than a feature stays active in moving pictures.
const bubbleFrames, bubbleBlocks = 5, 80_000

func init() {
	register(prior.KindBubbles, temporalKind(kind{
		learn: (*run).bubbles, takes: []*Setting{radiusSetting}, pooling: (*run).onGrid,
		defaults: Options{Frames: bubbleFrames, Samples: bubbleBlocks},
	}))
}

// bubbles is topographic ICA whose neighbourhoods also reach over r.Frames frames.
func (r *run) bubbles(x matrix, layout prior.Layout) (prior.Params, error) {
	r.Frames = cmp.Or(layout.Window.Frames, r.Frames)
	s, err := r.sequence(x, layout, r.Frames, prior.MaxInputs)
	if err != nil {
		return nil, err
	}
	z := linalg.RowRange(s.z, 0, len(s.starts))
	v, err := r.unmixPooled(z, newObjective(z, kernel.LogCosh, nil), s.objective(), mildAnnealing)
	if err != nil {
		return nil, err
	}
	f := s.units(v)
	_, _, f.Grid = r.structure(v.Rows)
	return f, nil
}

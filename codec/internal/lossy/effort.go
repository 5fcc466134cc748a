package lossy

// The range of efforts.
const (
	LeastEffort, DefaultEffort, MostEffort = 1, 5, 9
)

// An effort trades the encoder's time against the size of its files.
type effort struct {
	// So many symbols are costed roughly, by their sparseness; the best of those closely; and the
	// best of those along the trellis.
	rough, close, finalists int
	// A symbol is tried only if the proposal network finds it no more than surprise bits less likely
	// than its favourite. The later rounds take only those within a margin of the best cost.
	surprise, closeMargin, finalistMargin float32
	// Both the whole block and its quarters are tried unless the log odds of a split are beyond doubt.
	doubt float32
	// chain is how many earlier places are looked at for each pattern of pixels.
	chain int
	// filter is the best of the model's post-filters that may be used, counted from 1, or zero for none.
	filter int
	// haste, from 0 to 1, gives up a little size for fewer blocks and shorter walks along the trellis.
	haste float32
}

// Full haste takes hastySplit from the log odds of a split, and adds hastyTail steps to the tailLimit.
const hastySplit, hastyTail = 1.5, 0.5

var efforts = [MostEffort + 1]effort{
	0: {1, 1, 1, 0, 0, 0, 0, 1, 0, 1},
	1: {2, 1, 1, 3, 0, 0, 0.5, 2, 0, 0},
	2: {3, 2, 1, 4, 2, 0, 1, 4, 1, 0},
	3: {5, 2, 1, 5, 3, 0, 1.5, 6, 1, 0},
	4: {8, 3, 1, 6, 3, 0, 2, 8, 1, 0},
	5: {12, 4, 2, 7, 4, 0.6, 2.5, 12, 1, 0},
	6: {20, 6, 3, 8, 5, 1, 3.5, 16, 1, 0},
	7: {32, 10, 4, 10, 6, 1.5, 5, 32, 1, 0},
	8: {48, 16, 6, 12, 8, 2.5, 7, 64, 2, 0},
	9: {128, 32, 12, 16, 12, 4, 12, 128, 2, 0},
}

// Steps are fine above this quality. A trial then takes more time and gains less, and in a photograph the edges of
// blocks no longer show.
const fineQuality = 50

// fineSearches has, for each effort, the one whose search it takes for a photograph at fine steps.
var fineSearches = [MostEffort + 1]int{1: 0, 2: 0, 3: 1, 4: 1, 5: 2, 6: 4, 7: 6, 8: 8, 9: 9}

// keepsTexture reports whether the picture is a photograph that is coded for looks.
func (s Settings) keepsTexture() bool { return s.Tuning.Varies() && !s.Drawn }

func (s Settings) effort() effort {
	e, fine := efforts[s.Effort], !s.Drawn && s.Step < s.Tuning.Step(fineQuality)
	if fine {
		e = efforts[fineSearches[s.Effort]]
	}
	// For looks, the post-filter is needed to hide the edges of blocks, and otherwise only smooths texture.
	switch {
	case !s.keepsTexture():
		e.filter = efforts[s.Effort].filter
	case fine:
		e.filter = 0
	default:
		e.filter = max(e.filter, 1)
	}
	return e
}

package denoise

import "github.com/natprior/natprior/prior"

// shapes are those of the built-in stacks. The first stages of "best" lie where those of "default"
// do, so that it can be grown from that.
var shapes = map[string]prior.BlindShape{
	// Cameras and JPEG files leave little fine colour to restore.
	"default": {Estimator: 48, Shape: prior.StackShape{Hidden: 32, Stages: defaultStages(0)}, White: defaultStages(16)},
	"best":    {Estimator: 96, Shape: prior.StackShape{Hidden: 64, Stages: bestStages}, White: bestStages},
}

// isLarge reports whether a stack has the size of "best".
func isLarge(s *prior.BlindStack) bool { return len(s.Shape().Stages) >= len(bestStages) }

// toldShares are the shares of the examples that go to the weights for white noise. A large stack
// gains more from them than from other noise, where it is the simulator's realism that sets the limit.
var toldShares = map[string]float64{"default": 0.2, "best": 0.4}

// defaultStages has so many chroma filters in the second stage at full size.
func defaultStages(chroma int) []prior.StageShape {
	return []prior.StageShape{
		{Level: 2, Offset: [2]int{4, 4}, Guided: true, Luma: 48, Chroma: 32},
		{Level: 1, Offset: [2]int{4, 4}, Guided: true, Luma: 48, Chroma: 32, Dilations: []int{2}},
		{Offset: [2]int{4, 4}, Luma: 48, Chroma: 16, Dilations: []int{2}},
		{Offset: [2]int{2, 2}, Guided: true, Luma: 48, Chroma: chroma, Dilations: []int{2}, Coarse: []int{1, 1}},
		{Offset: [2]int{1, 3}, Guided: true, Luma: 48, Chroma: 16, Dilations: []int{2}, Coarse: []int{1}},
		{Offset: [2]int{3, 1}, Guided: true, Luma: 48, Dilations: []int{2}, Coarse: []int{1}, Grey: true},
	}
}

var bestStages = []prior.StageShape{
	{Level: 2, Offset: [2]int{4, 4}, Guided: true, Luma: 64, Chroma: 48},
	{Level: 1, Offset: [2]int{4, 4}, Guided: true, Luma: 64, Chroma: 48, Dilations: []int{2, 1}},
	{Offset: [2]int{4, 4}, Luma: 64, Chroma: 32, Dilations: []int{2}},
	bestStage(2, 2), bestStage(1, 3), bestStage(3, 1), bestStage(4, 2), bestStage(2, 4), bestStage(1, 1),
}

func bestStage(x, y int) prior.StageShape {
	return prior.StageShape{
		Offset: [2]int{x, y}, Guided: true, Luma: 64, Chroma: 32, Dilations: []int{2, 1}, Coarse: []int{1, 2},
	}
}

package denoise

import "github.com/natprior/natprior/prior"

// shapes are those of the built-in stacks.
var shapes = map[string]prior.StackShape{
	"default": {Hidden: 32, Stages: []prior.StageShape{
		{Level: 2, Offset: [2]int{4, 4}, Guided: true, Luma: 48, Chroma: 32},
		{Level: 1, Offset: [2]int{4, 4}, Guided: true, Luma: 48, Chroma: 32, Dilations: []int{2}},
		{Level: 0, Offset: [2]int{4, 4}, Luma: 64, Chroma: 16, Dilations: []int{2}},
		{Level: 0, Offset: [2]int{2, 2}, Guided: true, Luma: 48, Chroma: 16, Dilations: []int{2}},
		{Level: 0, Offset: [2]int{1, 3}, Guided: true, Luma: 48, Chroma: 16, Dilations: []int{2}},
	}},
	"best": {Hidden: 48, Stages: []prior.StageShape{
		{Level: 2, Offset: [2]int{4, 4}, Guided: true, Luma: 64, Chroma: 32, Dilations: []int{1}},
		{Level: 1, Offset: [2]int{4, 4}, Guided: true, Luma: 64, Chroma: 32, Dilations: []int{2}},
		{Level: 1, Offset: [2]int{2, 2}, Guided: true, Luma: 48, Chroma: 32, Dilations: []int{2}},
		{Level: 0, Offset: [2]int{4, 4}, Luma: 64, Chroma: 32, Dilations: []int{2}},
		{Level: 0, Offset: [2]int{2, 2}, Guided: true, Luma: 80, Chroma: 16, Dilations: []int{2, 1}},
		{Level: 0, Offset: [2]int{1, 3}, Guided: true, Luma: 80, Chroma: 16, Dilations: []int{3, 1}},
		{Level: 0, Offset: [2]int{3, 1}, Guided: true, Luma: 80, Chroma: 16, Dilations: []int{2, 1}},
		{Level: 0, Offset: [2]int{4, 2}, Guided: true, Luma: 80, Chroma: 16, Dilations: []int{2}},
		{Level: 0, Offset: [2]int{2, 4}, Guided: true, Luma: 80, Chroma: 16, Dilations: []int{1}},
	}},
}

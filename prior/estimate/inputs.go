package estimate

import "github.com/natprior/natprior/prior/dataset"

// The inputs of [Train], [TrainStereo] and [TrainVideo], which package dataset describes.
type (
	Set   = dataset.Set
	Pairs = dataset.Pairs
	Clips = dataset.Clips
)

// Shorthands for the functions of package dataset that have these names.
var (
	NewSet     = dataset.NewSet
	NewPairs   = dataset.NewPairs
	PairsOf    = dataset.PairsOf
	DrawPairs  = dataset.DrawPairs
	NewClips   = dataset.NewClips
	ClipsOf    = dataset.ClipsOf
	DrawBlocks = dataset.DrawBlocks
	EachBlock  = dataset.EachBlock
)

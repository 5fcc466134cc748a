// Package shrinkage runs and trains shrinkage stacks, whose formulas are given at
// [prior.Stack]. Use and training go through the same [Pass]; in training it
// keeps what it computes, for the gradient.
package shrinkage

import (
	"fmt"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
)

const patchPixels = 64

// weights is a stack with its arrays sorted by stage.
type weights struct {
	*prior.Stack
	stages []stage
}

type stage struct {
	prior.StageShape
	bands    []band        // one for each plane that the stage works on
	poolBias kernel.Matrix // conditions × hidden
	taps     kernel.Matrix // 9 × hidden
	contexts []pooling
}

// band holds a stage's weights for one plane. The guide, poolC, mix and
// mixBias of an unguided stage are empty.
type band struct {
	residual, guide   kernel.Matrix // 64 × filters; the guide's mean is ignored
	poolU, poolC      kernel.Matrix // filters × hidden
	gate, mix         kernel.Matrix // hidden × filters
	gateBias, mixBias kernel.Matrix // conditions × filters
	slope             kernel.Matrix // 1 × filters
	synthesis         kernel.Matrix // filters × 64
}

// pooling is one further 3×3 pooling.
type pooling struct {
	taps    kernel.Matrix // 9 × hidden
	weights kernel.Matrix // hidden × hidden
	bias    kernel.Matrix // 1 × hidden
}

// weightsOf returns views of the stack's arrays.
func weightsOf(s *prior.Stack) *weights {
	w, arrays, prefix := &weights{Stack: s}, map[string]kernel.Matrix{}, ""
	for _, a := range s.Arrays() {
		arrays[a.Name] = a.Matrix
	}
	get := func(name string) kernel.Matrix { return arrays[prefix+name] }
	for i, shape := range s.Shape().Stages {
		prefix = fmt.Sprintf("stage%d_", i)
		st := stage{StageShape: shape, poolBias: get("pool_bias"), taps: get("taps")}
		for _, plane := range "yuv" {
			if prefix = fmt.Sprintf("stage%d_%c_", i, plane); get("residual").Rows > 0 {
				st.bands = append(st.bands, band{
					residual: get("residual"), guide: get("guide"), poolU: get("pool_u"), poolC: get("pool_c"),
					gate: get("gate"), gateBias: get("gate_bias"), mix: get("mix"), mixBias: get("mix_bias"),
					slope: get("slope"), synthesis: get("synthesis"),
				})
			}
		}
		for k := range shape.Dilations {
			prefix = fmt.Sprintf("stage%d_context%d_", i, k)
			st.contexts = append(st.contexts, pooling{taps: get("taps"), weights: get("weights"), bias: get("bias")})
		}
		w.stages = append(w.stages, st)
	}
	return w
}

// newGradient returns zeros of the stack's shape.
func newGradient(s *prior.Stack) *weights {
	zeros := s.Clone()
	for _, a := range zeros.Arrays() {
		clear(a.Data)
	}
	return weightsOf(zeros)
}

// poolReach is how many patches away an energy can change a gain.
func (s *stage) poolReach() int {
	reach := 1
	for _, d := range s.Dilations {
		reach += d
	}
	return reach
}

// reach is how many cells away a pixel can change the stage's output.
func (s *stage) reach() int { return s.poolReach() + 2 }

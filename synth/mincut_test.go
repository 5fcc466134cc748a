package synth

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/natprior/natprior/internal/property"
)

func TestCutIsTheCheapestOfAll(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		terminals := rapid.SliceOfN(rapid.Int32Range(-9, 9), 1, 8).Draw(t, "terminals")
		var g flowGraph
		g.reset(len(terminals))
		copy(g.terminal, terminals)
		node, capacity := rapid.Int32Range(0, int32(len(terminals)-1)), rapid.Int32Range(0, 6)
		var edges [][4]int32
		for range rapid.IntRange(0, 16).Draw(t, "edges") {
			e := [4]int32{node.Draw(t, "a"), node.Draw(t, "b"), capacity.Draw(t, "ab"), capacity.Draw(t, "ba")}
			edges = append(edges, e)
			g.connect(e[0], e[1], e[2], e[3])
		}
		// The bits of side say which nodes are with the source.
		cost := func(side int32) (sum int32) {
			for i, supply := range terminals {
				sum += max(supply, 0) - side>>i&1*supply
			}
			for _, e := range edges {
				a, b := side>>e[0]&1, side>>e[1]&1
				sum += a*(1-b)*e[2] + b*(1-a)*e[3]
			}
			return sum
		}
		least, flow, found := int32(math.MaxInt32), g.cut(math.MaxInt64), int32(0)
		for side := range int32(1) << len(terminals) {
			least = min(least, cost(side))
		}
		for i := range terminals {
			if g.withSource(i) {
				found |= 1 << i
			}
		}
		if flow != int64(least) || cost(found) != least {
			t.Fatalf("the flow is %d and the cut costs %d, but the cheapest %d", flow, cost(found), least)
		}
	})
}

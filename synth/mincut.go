package synth

// A flowGraph finds a minimum cut between a source and a sink, by Dinic's algorithm.
type flowGraph struct {
	// terminal is the capacity left from the source to each node, or if negative from it to the sink.
	terminal []int32
	first    []int32 // each node's first arc, or -1
	arcs     []arc   // in pairs of opposite direction
	// level is the distance from the source, or -1 for a node that it does not reach.
	level, current, queue []int32
}

type arc struct{ to, next, capacity int32 }

func (g *flowGraph) reset(nodes int) {
	g.terminal, g.first, g.arcs = g.terminal[:0], g.first[:0], g.arcs[:0]
	for range nodes {
		g.terminal, g.first = append(g.terminal, 0), append(g.first, -1)
	}
}

// connect adds an edge whose cut costs ab if a is on the source's side, and ba if b is.
func (g *flowGraph) connect(a, b, ab, ba int32) {
	g.arcs = append(g.arcs, arc{b, g.first[a], ab}, arc{a, g.first[b], ba})
	g.first[a], g.first[b] = int32(len(g.arcs)-2), int32(len(g.arcs)-1)
}

// cut returns the cost of the minimum cut, or gives up once that is known to reach limit.
func (g *flowGraph) cut(limit int64) (flow int64) {
	for flow < limit && g.findLevels() {
		g.current = append(g.current[:0], g.first...)
		for node, supply := range g.terminal {
			if supply > 0 {
				pushed := g.push(int32(node), supply)
				g.terminal[node] -= pushed
				flow += int64(pushed)
			}
		}
	}
	return flow
}

// withSource reports on which side of the cut a node lies.
func (g *flowGraph) withSource(node int) bool { return g.level[node] >= 0 }

// findLevels reports whether more can flow.
func (g *flowGraph) findLevels() (open bool) {
	g.level, g.queue = g.level[:0], g.queue[:0]
	for node, supply := range g.terminal {
		g.level = append(g.level, -1)
		if supply > 0 {
			g.level[node], g.queue = 0, append(g.queue, int32(node))
		}
	}
	for i := 0; i < len(g.queue); i++ {
		node := g.queue[i]
		open = open || g.terminal[node] < 0
		for a := g.first[node]; a >= 0; a = g.arcs[a].next {
			if to := g.arcs[a].to; g.arcs[a].capacity > 0 && g.level[to] < 0 {
				g.level[to], g.queue = g.level[node]+1, append(g.queue, to)
			}
		}
	}
	return open
}

// push sends up to so much from a node to the sink, along rising levels, and returns how much went.
func (g *flowGraph) push(node, amount int32) int32 {
	left := amount
	if demand := -g.terminal[node]; demand > 0 {
		g.terminal[node] += min(demand, left)
		left -= min(demand, left)
	}
	for left > 0 && g.current[node] >= 0 {
		i := g.current[node]
		a := &g.arcs[i]
		if a.capacity > 0 && g.level[a.to] == g.level[node]+1 {
			pushed := g.push(a.to, min(left, a.capacity))
			a.capacity -= pushed
			g.arcs[i^1].capacity += pushed
			left -= pushed
		}
		if left > 0 {
			g.current[node] = a.next
		}
	}
	return amount - left
}

package merge

// A vector is a displacement or a place, in a level's pixels.
type vector struct{ x, y float32 }

func (a vector) plus(b vector) vector   { return vector{a.x + b.x, a.y + b.y} }
func (a vector) minus(b vector) vector  { return vector{a.x - b.x, a.y - b.y} }
func (a vector) times(k float32) vector { return vector{a.x * k, a.y * k} }
func (a vector) squared() float32       { return a.x*a.x + a.y*a.y }

// A tensor is a symmetric 2×2 matrix.
type tensor struct{ xx, xy, yy float32 }

func (t tensor) times(k float32) tensor { return tensor{t.xx * k, t.xy * k, t.yy * k} }
func (t tensor) apply(v vector) vector  { return vector{t.xx*v.x + t.xy*v.y, t.xy*v.x + t.yy*v.y} }

func cornerOf(bx, by int) vector { return vector{float32(bx * block), float32(by * block)} }
func centreOf(bx, by int) vector { return cornerOf(bx, by).plus(vector{block / 2, block / 2}) }

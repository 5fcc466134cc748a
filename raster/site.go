package raster

// Site returns a copy of every other pixel of every other row, from (x, y), each 0 or 1, on. In
// a Bayer mosaic those have one colour. [Image.SetSite] puts them back.
func (m *Image) Site(x, y int) *Image {
	out := m.blank((m.Width+1-x)/2, (m.Height+1-y)/2)
	out.gather(m, y*m.Width+x, 2, 2*m.Width)
	out.Meta.Bayer = ""
	return out
}

// SetSite is the inverse of [Image.Site].
func (m *Image) SetSite(x, y int, site *Image) {
	to, from, n := m.store(), site.store(), m.Samples()
	for i := range site.Height {
		for c := range n {
			to.copyFrom(run{((y+2*i)*m.Width+x)*n + c, 2 * n}, from, run{i*site.Width*n + c, n}, site.Width)
		}
	}
}

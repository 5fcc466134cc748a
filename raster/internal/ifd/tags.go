package ifd

// Tag names a field.
type Tag uint16

// The tags that this module reads or writes, from TIFF 6.0, EXIF 2.3 and DNG.
const (
	SubfileType      Tag = 254
	Width            Tag = 256
	Height           Tag = 257
	BitsPerSample    Tag = 258
	Compression      Tag = 259
	Photometric      Tag = 262
	FillOrder        Tag = 266
	Description      Tag = 270
	StripOffsets     Tag = 273
	Orientation      Tag = 274
	SamplesPerPixel  Tag = 277
	RowsPerStrip     Tag = 278
	StripByteCounts  Tag = 279
	XResolution      Tag = 282
	YResolution      Tag = 283
	PlanarConfig     Tag = 284
	T4Options        Tag = 292
	ResolutionUnit   Tag = 296
	Predictor        Tag = 317
	ColorMap         Tag = 320
	TileWidth        Tag = 322
	TileHeight       Tag = 323
	TileOffsets      Tag = 324
	TileByteCounts   Tag = 325
	SubIFDs          Tag = 330
	InkSet           Tag = 332
	ExtraSamples     Tag = 338
	SampleFormat     Tag = 339
	JPEGTables       Tag = 347
	XMP              Tag = 700
	ImageDepth       Tag = 32997
	IPTC             Tag = 33723
	Photoshop        Tag = 34377
	EXIF             Tag = 34665
	ICC              Tag = 34675
	GPS              Tag = 34853
	MakerNote        Tag = 37500
	PhotoshopLayers  Tag = 37724
	PixelWidth       Tag = 40962
	PixelHeight      Tag = 40963
	Interoperability Tag = 40965
	InteropIndex     Tag = 1
	DNGVersion       Tag = 50706
)

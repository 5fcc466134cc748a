package ifd

// Tag names a field.
type Tag uint32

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

	ThumbnailOffset       Tag = 513
	ThumbnailLength       Tag = 514
	SubjectArea           Tag = 37396
	FocalPlaneXResolution Tag = 41486
	FocalPlaneYResolution Tag = 41487
	SubjectLocation       Tag = 41492
)

// Private tags of GDAL, ImageJ, MetaMorph and Zeiss.
const (
	GDALMetadata   Tag = 42112
	GDALNoData     Tag = 42113
	ImageJCounts   Tag = 50838
	ImageJMetadata Tag = 50839
	MetaMorph      Tag = 33628
	MetaMorphPlane Tag = 33629
	LSMInfo        Tag = 34412
)

// SecondDescription stands for a second field with the tag Description, which
// Micro-Manager and tifffile write.
const SecondDescription = 1<<16 | Description

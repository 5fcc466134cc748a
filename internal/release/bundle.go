package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"path"
	"time"
)

// A bundle is the content of an archive: files of one date, in one folder.
type bundle struct {
	folder string
	time   time.Time
	files  []member
}

type member struct {
	name string
	mode fs.FileMode
	data []byte
}

func (b bundle) writeTarGzip(w io.Writer) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	for _, f := range b.files {
		header := &tar.Header{Name: path.Join(b.folder, f.name), Mode: int64(f.mode),
			Size: int64(len(f.data)), ModTime: b.time}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(f.data); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func (b bundle) writeZip(w io.Writer) error {
	archive := zip.NewWriter(w)
	for _, f := range b.files {
		header := &zip.FileHeader{Name: path.Join(b.folder, f.name), Method: zip.Deflate, Modified: b.time}
		header.SetMode(f.mode)
		file, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := file.Write(f.data); err != nil {
			return err
		}
	}
	return archive.Close()
}

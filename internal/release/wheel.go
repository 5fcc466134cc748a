package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"path"
	"regexp"
	"strings"
)

// platformTags name the systems on which a target's program runs. That for Linux is static, so it
// suits any C library, and Go needs macOS 12.
var platformTags = map[target][]string{
	{"linux", "amd64"}:   {"manylinux2014_x86_64", "manylinux_2_17_x86_64", "musllinux_1_1_x86_64"},
	{"linux", "arm64"}:   {"manylinux2014_aarch64", "manylinux_2_17_aarch64", "musllinux_1_1_aarch64"},
	{"darwin", "amd64"}:  {"macosx_12_0_x86_64"},
	{"darwin", "arm64"}:  {"macosx_12_0_arm64"},
	{"windows", "amd64"}: {"win_amd64"},
	{"windows", "arm64"}: {"win_arm64"},
}

const wheelMetadata = `Metadata-Version: 2.4
Name: natprior
Version: %s
Summary: Denoise, restore, compress and synthesize images with learned priors
License-Expression: MIT
License-File: LICENSE
License-File: THIRD-PARTY-NOTICES.txt
Requires-Python: >=3.10
Requires-Dist: numpy>=1.22
Description-Content-Type: text/markdown

%s`

// wheel returns the Python package with the program as its script, in the binary distribution
// format of the Python Packaging Authority.
func (p product) wheel() (member, error) {
	version, err := pythonVersion(p.version)
	if err != nil {
		return member{}, err
	}
	sources, err := readTree(os.DirFS("python"), "natprior")
	if err != nil {
		return member{}, err
	}
	licence, err := os.ReadFile("LICENSE")
	if err != nil {
		return member{}, err
	}
	guide, err := os.ReadFile("docs/python.md")
	if err != nil {
		return member{}, err
	}
	description := []byte("Wheel-Version: 1.0\nGenerator: natprior\nRoot-Is-Purelib: false\n")
	for _, tag := range platformTags[p.target] {
		description = fmt.Appendf(description, "Tag: py3-none-%s\n", tag)
	}

	name, b := "natprior-"+version, bundle{time: p.time}
	for _, f := range sources {
		if path.Ext(f.name) == ".py" || f.name == "natprior/py.typed" {
			b.files = append(b.files, f)
		}
	}
	info := name + ".dist-info/"
	b.files = append(b.files,
		member{name + ".data/scripts/" + p.program.name, p.program.mode, p.program.data},
		member{info + "licenses/LICENSE", 0o644, licence},
		member{info + "licenses/" + p.notices.name, 0o644, p.notices.data},
		member{info + "METADATA", 0o644, fmt.Appendf(nil, wheelMetadata, version, guide)},
		member{info + "WHEEL", 0o644, description})
	var record []byte
	for _, f := range b.files {
		sum := sha256.Sum256(f.data)
		hash := base64.RawURLEncoding.EncodeToString(sum[:])
		record = fmt.Appendf(record, "%s,sha256=%s,%d\n", f.name, hash, len(f.data))
	}
	b.files = append(b.files, member{info + "RECORD", 0o644, append(record, info+"RECORD,,\n"...)})

	var packed bytes.Buffer
	err = b.writeZip(&packed)
	name += "-py3-none-" + strings.Join(platformTags[p.target], ".") + ".whl"
	return member{name, 0o666, packed.Bytes()}, err
}

// goVersion matches a release, a pre-release, the date and hash of a later commit, and +dirty.
var goVersion = regexp.MustCompile(
	`^v(\d+\.\d+\.\d+)(?:-(alpha|beta|rc)\.?(\d+))?(?:[-.](?:0\.)?(\d{14})-([0-9a-f]{12}))?(?:\+(dirty))?$`)

// pythonVersion spells a version of Go's as PEP 440 does, in the same order.
func pythonVersion(version string) (string, error) {
	if version == "devel" { // outside a repository
		return "0.dev0", nil
	}
	m := goVersion.FindStringSubmatch(version)
	if m == nil {
		return "", fmt.Errorf("a wheel needs a tag vX.Y.Z, perhaps with -alpha.N, -beta.N or -rc.N, not %s", version)
	}
	release, stage, number, date, hash, dirty := m[1], m[2], m[3], m[4], m[5], m[6]
	if stage != "" {
		release += map[string]string{"alpha": "a", "beta": "b", "rc": "rc"}[stage] + number
	}
	if stage != "" && date != "" { // the commit comes after that pre-release
		release += ".post0"
	}
	if date != "" {
		release += ".dev" + date
	}
	if hash != "" {
		hash = "g" + hash // digits alone would lose their leading zeros
	}
	if local := strings.Trim(hash+"."+dirty, "."); local != "" {
		release += "+" + local
	}
	return release, nil
}

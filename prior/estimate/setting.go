package estimate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/natprior/natprior/prior"
)

// A Setting describes a field of [Options], for programs that take settings as text.
type Setting struct {
	// Name is that of the field, in lower case and with hyphens between words.
	Name string
	// Usage says what it does, with a word for its value in back quotes. Default says
	// what holds without it.
	Usage, Default string
	// Video says that it is about change over time.
	Video bool

	// A value that is given is one of the choices, or else a number from least up to most.
	choices     []string
	least, most float64
}

// commonSettings are taken by all kinds.
var commonSettings = []*Setting{
	{Name: "patch", Usage: "patches of `N` x N pixels", Default: "8, or by kind", least: 2, most: 64},
	{Name: "dims", Usage: "learn from the `N` leading principal components", Default: "all, or by kind"},
	{Name: "samples", Usage: "learn from `N` patches or rows", Default: "50000 patches, or by kind; all rows"},
	{Name: "steps", Usage: "take at most `N` steps in each stage", Default: fmt.Sprint(DefaultSteps)},
	{Name: "tolerance", Usage: "stop when a step gains less than `T`",
		Default: fmt.Sprint(DefaultTolerance, ", or by kind"), most: 0.999},
	{Name: "frames", Usage: "blocks of `N` frames", Default: "by kind", Video: true, least: 2, most: prior.MaxInputs},
	{Name: "lag", Usage: "use frames that lie `N` apart", Default: "1", Video: true},
}

// Settings that kinds of several families take.
var (
	keepMeanSetting    = &Setting{Name: "keep-mean", Usage: "leave each patch its mean"}
	gainControlSetting = &Setting{Name: "gain-control", Usage: "learn from patches divided by their contrast"}
	componentsSetting  = &Setting{Name: "components", Usage: "`N` features", Default: "by kind", most: prior.MaxUnits}
)

// Settings returns those of all kinds.
func Settings() []*Setting {
	all := slices.Clone(commonSettings)
	for _, name := range Kinds() {
		for _, s := range kinds[name].takes {
			if !slices.Contains(all, s) {
				all = append(all, s)
			}
		}
	}
	return all
}

// Kinds returns the kinds that take the setting, or nil if all do.
func (s *Setting) Kinds() (takers []prior.Kind) {
	for _, name := range Kinds() {
		if slices.Contains(kinds[name].takes, s) {
			takers = append(takers, name)
		}
	}
	return takers
}

func (s *Setting) field(o *Options) reflect.Value {
	return reflect.ValueOf(o).Elem().FieldByNameFunc(func(name string) bool {
		return strings.EqualFold(name, strings.ReplaceAll(s.Name, "-", ""))
	})
}

// IsSwitch reports whether the setting is true or false.
func (s *Setting) IsSwitch() bool { return s.field(new(Options)).Kind() == reflect.Bool }

// Set gives the field in o the value that text spells. [Options.Check] judges its range.
func (s *Setting) Set(o *Options, text string) error {
	switch field := s.field(o); field.Kind() {
	case reflect.Bool:
		on, err := strconv.ParseBool(text)
		field.SetBool(on)
		return errors.Unwrap(err)
	case reflect.Int:
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 {
			return errors.New("must be a whole number, at least 1")
		}
		field.SetInt(int64(n))
	case reflect.Float64:
		x, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return errors.New("must be a number")
		}
		field.SetFloat(x)
	default:
		field.SetString(text)
	}
	return nil
}

// check reports whether the kind can take the value that o gives the setting.
func (s *Setting) check(o Options) error {
	field, takers := s.field(&o), s.Kinds()
	switch most := cmp.Or(s.most, math.MaxInt32); {
	case field.IsZero():
	case takers != nil && !slices.Contains(takers, o.Kind):
		return fmt.Errorf("the kind %s does not take the setting %s, which is for %s", o.Kind, s.Name, list(takers))
	case s.choices != nil && !slices.Contains(s.choices, fmt.Sprint(field)):
		return fmt.Errorf("unknown %s %q: choose from %s", s.Name, fmt.Sprint(field), list(s.choices))
	case field.CanInt() || field.CanFloat():
		if x := field.Convert(reflect.TypeFor[float64]()).Float(); !(x >= s.least && x <= most) {
			return fmt.Errorf("the setting %s must be from %v to %s",
				s.Name, s.least, strconv.FormatFloat(most, 'g', 10, 64))
		}
	}
	return nil
}

func texts[T ~string](values ...T) (plain []string) {
	for _, v := range values {
		plain = append(plain, string(v))
	}
	return plain
}

func list[T ~string](values []T) string { return strings.Join(texts(values...), ", ") }

package main

import (
	exact "go/constant"
	"go/types"
	"slices"
	"strings"
)

// Arguments are named as in the twin. The name p.rows is a field of the struct
// that the parameter p points to.

// arg returns an integer argument, or a pointer as a number.
func arg(name string) integer {
	read := func() *register { return loadInteger(locate(name, "_base")).register }
	return integer{register: invariant(name, read)}
}

// length returns the length of a slice argument.
func length(name string) integer {
	read := func() *register { return loadInteger(locate(name, "_len").plus(1)).register }
	return integer{register: invariant("len "+name, read)}
}

// slice returns the start of a slice, array or pointer argument.
func slice(name string) pointer {
	t := typeOf(name)
	for {
		container, ok := t.Underlying().(interface{ Elem() types.Type })
		if !ok {
			return pointer{element: t.Underlying().(*types.Basic).Kind(), base: arg(name).register}
		}
		t = container.Elem()
	}
}

// splat returns an argument of 32 bits in all lanes.
func splat(name string) vector {
	return vectorInvariant(name, func() vector { return broadcast(locate(name, "")) })
}

// get and put load and store the vector at index i of a slice argument.
func get(name string, i integer) vector    { return load(slice(name).at(i)) }
func put(name string, i integer, v vector) { store(slice(name).at(i), v) }

// result sets the kernel's result. A float32 is given by its bits.
func result(v integer) {
	t := current.signature(current.twin).Results().At(0).Type().(*types.Basic)
	offset, _ := current.frameLayout(current.twin)
	storeInteger(pointer{element: t.Kind(), symbol: "ret+%d(FP)", offset: offset}, v)
}

// declared returns a constant of the twin's package.
func declared[T int | float32](name string) T {
	value := current.types.Scope().Lookup(name).(*types.Const).Val()
	if value.Kind() == exact.Unknown {
		panic("the constant " + name + " must not depend on another package")
	}
	v, _ := exact.Float64Val(value)
	return T(v)
}

// field returns the parameter or field that has a name, and its offset.
func field(name string) (types.Type, int) {
	fields := slices.Collect(current.signature(current.twin).Params().Variables())
	if owner, _, ok := strings.Cut(name, "."); ok {
		fields = slices.Collect(typeOf(owner).(*types.Pointer).Elem().Underlying().(*types.Struct).Fields())
		name = name[len(owner)+1:]
	}
	i := slices.IndexFunc(fields, func(v *types.Var) bool { return v.Name() == name })
	if i < 0 {
		panic(current.twin + " has no argument " + name)
	}
	return fields[i].Type(), int(sizes.Offsetsof(fields)[i])
}

func typeOf(name string) types.Type {
	t, _ := field(name)
	return t
}

// locate returns the address of an argument. The assembler tells the words of
// a slice apart by a suffix.
func locate(name, suffix string) pointer {
	t, offset := field(name)
	p := pointer{element: types.Int, offset: offset}
	if basic, ok := t.Underlying().(*types.Basic); ok {
		p.element = basic.Kind()
	}
	if owner, _, ok := strings.Cut(name, "."); ok {
		p.base = arg(owner).register
		return p
	}
	if _, ok := t.Underlying().(*types.Slice); ok {
		name += suffix
	}
	p.symbol = name + "+%d(FP)"
	return p
}

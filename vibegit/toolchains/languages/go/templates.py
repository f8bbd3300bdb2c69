"""The text of Go mutants."""

from zlib import crc32

from tree_sitter import Node

from vibegit.toolchains.languages.shared.rules import GUARD, MARK, ONE, Definition, Insertions, Rules, Step
from vibegit.toolchains.languages.shared.syntax import (
    Source,
    enclosing,
    encoded,
    field,
    first_part,
    kind,
    parts,
    text,
    walk,
)

# It uses no generics, so that it builds whatever version go.mod names. FILE keeps the helpers of two files apart.
_OTHER_VALUE = """
type vibeErrorFILE struct{}

func (vibeErrorFILE) Error() string { return "~" }

func vibeOtherFILE(pointers ...interface{}) {
	if last, ok := pointers[len(pointers)-1].(*error); ok {
		if *last != nil {
			*last = nil
			return
		}
		if len(pointers) > 1 {
			pointers = pointers[:len(pointers)-1]
		}
	}
	changed := false
	for _, pointer := range pointers {
		changed = vibeChangeFILE(vibeReflect.ValueOf(pointer).Elem(), 0) || changed
	}
	if first := vibeReflect.ValueOf(pointers[0]).Elem(); !changed {
		first.Set(vibeReflect.Zero(first.Type()))
	}
}

func vibeChangeFILE(v vibeReflect.Value, depth int) (changed bool) {
	t, own := v.Type(), vibeReflect.TypeOf(vibeErrorFILE{})
	other := func(inner vibeReflect.Value) vibeReflect.Value {
		result := vibeReflect.New(inner.Type()).Elem()
		result.Set(inner)
		changed = vibeChangeFILE(result, depth+1) || changed
		return result
	}
	switch kind := v.Kind(); {
	case depth > 4:
		return false
	case kind == vibeReflect.Bool:
		v.SetBool(!v.Bool())
	case kind >= vibeReflect.Int && kind <= vibeReflect.Int64:
		v.SetInt(v.Int() + 1)
	case kind >= vibeReflect.Uint && kind <= vibeReflect.Uint64:
		v.SetUint(v.Uint() + 1)
	case kind == vibeReflect.Float32 || kind == vibeReflect.Float64:
		v.SetFloat(v.Float() + 1)
	case kind == vibeReflect.String && v.Len() < 2:
		v.SetString(v.String() + "~")
	case kind == vibeReflect.String:
		v.SetString("~" + v.String()[1:v.Len()/2] + "~" + v.String()[v.Len()/2:v.Len()-1] + "~")
	case kind == vibeReflect.Slice:
		result := vibeReflect.MakeSlice(t, v.Len()+1, v.Len()+1)
		for i := 0; v.Len() > 0 && i <= v.Len(); i++ {
			result.Index(i).Set(other(v.Index(i % v.Len())))
		}
		v.Set(result)
	case kind == vibeReflect.Map:
		result := vibeReflect.MakeMap(t)
		if t.Key().Kind() != vibeReflect.Interface {
			result.SetMapIndex(other(vibeReflect.Zero(t.Key())), vibeReflect.Zero(t.Elem()))
		}
		for _, key := range v.MapKeys() {
			result.SetMapIndex(key, other(v.MapIndex(key)))
		}
		v.Set(result)
	case kind == vibeReflect.Array && v.Len() > 0:
		return vibeChangeFILE(v.Index(0), depth+1)
	case t.String() == "time.Time":
		one := vibeReflect.ValueOf(1)
		v.Set(v.MethodByName("AddDate").Call([]vibeReflect.Value{one, one, one})[0])
	case kind == vibeReflect.Struct:
		for i := 0; i < v.NumField(); i++ {
			if member := v.Field(i); member.CanSet() || t.PkgPath() == own.PkgPath() {
				member = vibeReflect.NewAt(member.Type(), vibeUnsafe.Pointer(member.UnsafeAddr())).Elem()
				changed = vibeChangeFILE(member, depth+1) || changed
			}
		}
		return changed
	case kind == vibeReflect.Ptr && v.IsNil() && depth == 0:
		v.Set(vibeReflect.New(t.Elem()).Convert(t))
	case kind == vibeReflect.Ptr && !v.IsNil():
		if result := other(v.Elem()); changed {
			v.Set(result.Addr().Convert(t))
		}
		return changed
	case kind == vibeReflect.Interface && v.IsNil() && depth == 0 && own.Implements(t):
		v.Set(vibeReflect.Zero(own))
	case kind == vibeReflect.Interface && !v.IsNil():
		v.Set(other(v.Elem()))
		return changed
	default:
		return false
	}
	return true
}
"""


def prelude(source: Source) -> Insertions:
    package = next((each for each in parts(source.root) if each.type == "package_clause"), None)
    if package is None:
        return []
    imports = '; import vibeReflect "reflect"; import vibeUnsafe "unsafe"'
    return [(package.end_byte, imports), (len(source.data), _OTHER_VALUE.replace("FILE", _file_id(source)))]


def _file_id(source: Source) -> str:
    return f"{crc32(encoded(source.path)):x}"


def _change(source: Source, variables: list[str]) -> str:
    return f"vibeOther{_file_id(source)}({', '.join('&' + each for each in variables)})"


def _result_types(function: Node | None) -> list[str]:
    result = field(function, "result")
    if result is None:
        return []
    if result.type != "parameter_list":
        return [text(result)]
    types = []
    for declaration in parts(result):
        names = declaration.children_by_field_name("name")  # `(a, b int)` is two results
        types += [text(field(declaration, "type"))] * max(len(names), 1)
    return types


def other_result(rules: Rules, source: Source, step: Step) -> Insertions:
    """Puts a return of other values before a return statement."""
    types = _result_types(enclosing(step.node, rules.callables))
    if not types:  # the file does not compile
        return []
    if text(step.value) == "nil" and types != ["error"] and not types[0].startswith(("*", "[]", "map[")):
        return []  # no other value of such a type can be made
    names = [f"vibeResult{index}" for index in range(len(types))]
    declarations = "".join(f"var {name} {each}; " for name, each in zip(names, types, strict=True))
    listed = ", ".join(names)
    code = f"{declarations}{listed} = {text(step.value)}; {_change(source, names)}; return {listed}"
    return [(step.node.start_byte, f"if {GUARD} {{ {code} }}; ")]


def other_variables(source: Source, step: Step) -> Insertions:
    """Changes the variables once the statement has set them."""
    if step.node.type == "var_spec":
        targets = step.node.children_by_field_name("name")
        statement = enclosing(step.node, ["var_declaration"])
    else:
        targets = parts(step.target)
        statement = step.node
    variables = [text(each) for each in targets if text(each) not in ("_", ",")]
    if not variables or statement is None:
        return []
    code = f"if {GUARD} {{ {_change(source, variables)} }}"
    if kind(statement.parent) == "source_file":
        return [(statement.end_byte, f"; func init() {{ {code} }}")]
    return [(statement.end_byte, f"; {code}")]


def other_constant(rules: Rules, source: Source, step: Step) -> Insertions:
    value = first_part(step.value)
    if value is None:
        return []
    found = {node.type for node in walk(value)}
    if value.type in ("true", "false"):
        return rules.decided(source, value, rules.negated)
    if found & {"call_expression", "==", "!=", "<", ">"}:
        return []
    if found & {"interpreted_string_literal", "raw_string_literal"}:
        return rules.wrapped(source, value, "(", f') + "{MARK}"')
    if found & {"int_literal", "float_literal", "rune_literal", "iota"}:
        return rules.wrapped(source, value, "(", f") + {ONE}")
    return []


def put_back(old: Definition, new: Definition) -> Insertions:
    """Runs the old body as a function literal, so that its named results stay its own."""
    types = _result_types(new.node)
    if _result_types(old.node) != types:
        return []
    call = f"func() {text(field(old.node, 'result'))} {text(old.body)}()"
    code = f"return {call}" if types else f"{call}; return"
    return [(new.body.start_byte + 1, f" if {GUARD} {{ {code} }}; ")]

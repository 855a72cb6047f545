## JSON as the protocol needs it. Godot's own makes every number a float, and writes control characters wrongly.

const MAX_EXACT_INTEGER := 1 << 53
## A view is at most 128 deep, and its JSON patch takes two levels for each array.
const MAX_DEPTH := 300
## The server reads no deeper command. The limit also stops a value that contains itself.
const MAX_COMMAND_DEPTH := 64


## The object in this text, with whole numbers as ints, or null if it holds anything else.
static func parse_object(text: String) -> Variant:
	var json := JSON.new()
	if json.parse(text) != OK or json.data is not Dictionary:
		return null
	return json.data if _make_whole(json.data, 0) else null


## An int if the value is whole, and so small that a float holds it exactly.
static func number(value: float) -> Variant:
	if value == floorf(value) and absf(value) <= MAX_EXACT_INTEGER:
		return int(value)
	return value


static func is_number(value: Variant) -> bool:
	return value is int or value is float


static func stringify(value: Variant, depth := 0) -> String:
	var parts := PackedStringArray()
	var type := typeof(value)
	if depth > MAX_COMMAND_DEPTH:
		return "[]"
	if type == TYPE_DICTIONARY:
		for key: Variant in value:
			parts.append("%s:%s" % [_quote(str(key)), stringify(value[key], depth + 1)])
		return "{%s}" % ",".join(parts)
	if type >= TYPE_ARRAY:
		for item: Variant in value:
			parts.append(stringify(item, depth + 1))
		return "[%s]" % ",".join(parts)
	match type:
		TYPE_NIL, TYPE_BOOL, TYPE_INT:
			return JSON.stringify(value)
		TYPE_FLOAT:
			return JSON.stringify(number(value), "", false, true) if is_finite(value) else "null"
		TYPE_VECTOR2, TYPE_VECTOR2I:
			return stringify({"x": value.x, "y": value.y})
		TYPE_VECTOR3, TYPE_VECTOR3I:
			return stringify({"x": value.x, "y": value.y, "z": value.z})
	return _quote(str(value))


static func _quote(text: String) -> String:
	text = text.replace("\\", "\\\\").replace('"', '\\"')
	if text.strip_escapes() != text:
		for code in range(1, 32):
			text = text.replace(char(code), "\\u%04x" % code)
	return '"%s"' % text


## Changes a dictionary or an array in place. False if it is too deep.
static func _make_whole(container: Variant, depth: int) -> bool:
	for key: Variant in container if container is Dictionary else container.size():
		var value: Variant = container[key]
		if value is float:
			container[key] = number(value)
		elif (value is Dictionary or value is Array) and not (depth < MAX_DEPTH and _make_whole(value, depth + 1)):
			return false
	return true

## Checks the shape of a JSON frame, since GDScript cannot catch the error that a wrong type would cause later.

const NUMBER := TYPE_FLOAT
const SCALAR := TYPE_MAX
const SEAT := {"id": TYPE_STRING, "connected": TYPE_BOOL}
const RULES := {"gameVersion?": TYPE_INT, "tickRate": NUMBER, "patchRate?": NUMBER, "rewind?": NUMBER}
const CLOCK := {"tick": TYPE_INT, "ms?": NUMBER, "epoch?": TYPE_INT}
const VIEW := {"seq": TYPE_INT, "tick": TYPE_INT, "from?": TYPE_INT, "c?": TYPE_INT}
const GREETING := {
	"you": TYPE_STRING,
	"players": [SEAT],
	"input?": [[TYPE_STRING, SCALAR]],
	"now?": NUMBER,
	"delay?": NUMBER,
	"rollback?": {"at": TYPE_INT, "tick": TYPE_INT},
}
## A frame must fit each of its type's shapes. A shape is a type, the fields of an object (optional with "?"), one shape
## in brackets for a list, or two for a pair.
const SHAPES := {
	"welcome": [GREETING, RULES, CLOCK, VIEW, {"refused?": [[TYPE_INT, TYPE_STRING]]}],
	"spectating": [GREETING, RULES],
	"patch": [VIEW, {"p": TYPE_DICTIONARY}],
	"state": [VIEW],
	"ack": [{"id": TYPE_INT, "seq": TYPE_INT, "tick?": TYPE_INT}],
	"reject": [{"id": TYPE_INT, "reason": TYPE_STRING}],
	"error": [{"reason": TYPE_STRING}],
	"presence": [{"players?": [SEAT], "set?": [SEAT], "gone?": [TYPE_STRING]}],
	"clock": [CLOCK],
	"rules": [RULES],
	"pace": [{"tick": TYPE_INT, "ms": NUMBER}],
	"waiting": [{"count": TYPE_INT, "missing?": [TYPE_STRING]}],
	"match": [{"game": TYPE_STRING, "room": TYPE_STRING}],
}


static func is_valid(frame: Variant) -> bool:
	return (
		frame is Dictionary
		and SHAPES.get(frame.get("t"), []).all(func(shape: Variant) -> bool: return fits(frame, shape))
	)


static func fits(value: Variant, shape: Variant) -> bool:
	if is_same(shape, SCALAR):
		return typeof(value) in [TYPE_BOOL, TYPE_INT, TYPE_FLOAT, TYPE_STRING]
	if shape is int:
		return typeof(value) == shape or (shape == NUMBER and value is int)
	if typeof(value) != typeof(shape):
		return false
	if shape is Array:
		if shape.size() == 2:
			return value.size() == 2 and fits(value[0], shape[0]) and fits(value[1], shape[1])
		return value.all(func(item: Variant) -> bool: return fits(item, shape[0]))
	for field: String in shape:
		var key := field.trim_suffix("?")
		if (key == field or value.has(key)) and not fits(value.get(key), shape[field]):
			return false
	return true

## Writes the input frames of one connection, each as its differences from the last. An input's numbers are floats.

enum Kind { FALSE, TRUE, WHOLE, THOUSANDTHS, DOUBLE, STRING }

const MAX_STRING_BYTES := 64
## Below this, a number's thousandths are a whole number that a float holds exactly.
const LARGE := float(1 << 40)

var neutral := {}
## The stamp of the last frame. The next must be higher.
var last_tick := 0

var _last := neutral


## [param fields] are pairs of a name and its neutral value, as the welcome lists them.
func _init(fields: Array) -> void:
	for field: Array in fields:
		neutral[field[0]] = field[1]
		if field[1] is int:
			neutral[field[0]] = float(field[1])


## The input that the room will decode from these controls. A field that is missing or of no use is neutral.
func to_input(controls: Dictionary) -> Dictionary:
	var input := neutral.duplicate()
	for field: String in neutral:
		var value: Variant = controls.get(field)
		if value == null or is_same(value, neutral[field]):
			continue
		if neutral[field] is bool:
			input[field] = not not value
		elif neutral[field] is String:
			var text := str(value).left(MAX_STRING_BYTES)
			while text.to_utf8_buffer().size() > MAX_STRING_BYTES:
				text = text.left(-1)
			input[field] = text
		elif (value is float or value is int or value is bool) and is_finite(float(value)):
			input[field] = floorf(float(value) * 1000 + 0.5) / 1000 if absf(float(value)) < LARGE else float(value)
	return input


## [param seen_tick] is what the player was looking at, or NAN.
func encode(tick: int, input: Dictionary, seen_tick: float) -> PackedByteArray:
	var bytes := (
		_varint(tick - last_tick) + _varint(0 if is_nan(seen_tick) else maxi(1, roundi((tick - seen_tick) * 8)))
	)
	var index := 0
	for field: String in neutral:
		if not is_same(input[field], _last[field]):
			var encoded := _encode_value(input[field])
			encoded[0] |= index << 3
			bytes.append_array(encoded)
		index += 1
	last_tick = tick
	_last = input
	return bytes


## The kind, and then its bytes.
func _encode_value(value: Variant) -> PackedByteArray:
	if value is bool:
		return [Kind.TRUE if value else Kind.FALSE]
	if value is String:
		return PackedByteArray([Kind.STRING]) + _varint(value.to_utf8_buffer().size()) + value.to_utf8_buffer()
	if absf(value) < LARGE and value == floorf(value):
		return PackedByteArray([Kind.WHOLE]) + _zigzag(int(value))
	if absf(value) < LARGE and value == roundf(value * 1000) / 1000:
		return PackedByteArray([Kind.THOUSANDTHS]) + _zigzag(roundi(value * 1000))
	return PackedByteArray([Kind.DOUBLE]) + PackedFloat64Array([value]).to_byte_array()


func _zigzag(whole: int) -> PackedByteArray:
	return _varint(-2 * whole - 1 if whole < 0 else 2 * whole)


func _varint(count: int) -> PackedByteArray:
	var bytes := PackedByteArray()
	while count >= 0x80:
		bytes.append(count & 0x7f | 0x80)
		count >>= 7
	bytes.append(count)
	return bytes

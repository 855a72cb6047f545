## Reads one connection's b2 patches, as in docs/patches.md. After a fault, every read gives 0 and every loop ends.

const Json := preload("json.gd")
const ViewChanges := preload("view_changes.gd")

const HAS_FROM := 1
const HAS_C := 2
const CLEAR_KEYS := 4

const REMOVE := 0x0d
const PATCH_OBJECT := 0x0e
const PATCH_ARRAY := 0x0f
## This tag and STEPS each come in four, one for each scale.
const STEP := 0x10
const STEPS := 0x14
const NEW_KEY := 0x18
const SCALES: Array[int] = [1, 10, 100, 1000]
## A view is at most 128 deep.
const MAX_DEPTH := 140

var _changes: ViewChanges
var _names: Dictionary[int, String] = {}
var _bytes: PackedByteArray
var _at := 0


func _init(changes: ViewChanges) -> void:
	_changes = changes


## Adds the patch of the view at `root[0]` to the changes, and gives its head.
func decode(message: PackedByteArray, root: Array) -> Dictionary:
	_bytes = message
	_at = 0
	_require(_byte() == 0xb2)
	var flags := _byte()
	var head := {"seq": _uint(), "tick": _uint()}
	if flags & HAS_FROM:
		head["from"] = _uint()
	if flags & HAS_C:
		head["c"] = _uint()
	if flags & CLEAR_KEYS:
		_names.clear()
		for _i in _count():
			_key()
	var tag := _byte()
	if _require(tag == PATCH_OBJECT or tag & ~3 == STEPS):
		_operation(tag, root, 0, 0)
	_require(_at == _bytes.size())
	return head


## For STEPS it gives the scale and then the keys, which later entries of the list may repeat.
func _operation(tag: int, parent: Variant, key: Variant, depth: int) -> Variant:
	if tag & ~3 == STEPS:
		var steps: Array = [SCALES[tag - STEPS]]
		for _i in _count():
			steps.append(_name(_uint()))
		_steps(_changes.object_at(parent, key), steps)
		return steps
	if tag & ~3 == STEP:
		_step(parent, key, ViewChanges.value_at(parent, key), SCALES[tag - STEP])
	elif tag == PATCH_OBJECT:
		_list(_changes.object_at(parent, key), 0, depth + 1)
	elif tag == PATCH_ARRAY:
		var length := _uint()
		_list(_changes.array_at(parent, key, length), length, depth + 1)
	elif tag == REMOVE:
		_changes.remove(parent, key)
	else:
		_changes.add(ViewChanges.Action.SET, parent, key, _value(tag, depth))
	return null


func _list(target: Variant, length: int, depth: int) -> void:
	var of_object := target is Dictionary
	var steps: Variant = null
	_require(depth <= MAX_DEPTH)
	for _i in _count():
		var entry := _uint()
		var key: Variant = entry >> 1
		var tag := -1 if entry & 1 else _byte()
		if tag == NEW_KEY and of_object:
			_names[key] = _string()
			tag = _byte()
		if of_object:
			key = _name(key)
		if _changes.failed or not _require((of_object or key < length) and (tag >= 0 or steps != null)):
			return
		if tag < 0:
			_steps(_changes.object_at(target, key), steps)
			continue
		var new_steps: Variant = _operation(tag, target, key, depth)
		if new_steps != null:
			steps = new_steps


func _steps(target: Dictionary, steps: Array) -> void:
	for i in range(1, steps.size()):
		_step(target, steps[i], target.get(steps[i]), steps[0])


func _step(parent: Variant, key: Variant, old: Variant, scale: float) -> void:
	if old is not float and old is not int:
		_require(false)
		return
	var zigzag := _uint()
	var value := (roundf(old * scale) + ((zigzag >> 1) ^ -(zigzag & 1))) / scale
	_changes.add(ViewChanges.Action.SET, parent, key, Json.number(value))


func _value(tag: int, depth: int) -> Variant:
	_require(depth <= MAX_DEPTH)
	match tag:
		0x00:
			return null
		0x01, 0x02:
			return tag == 0x02
		0x03, 0x04, 0x05, 0x06, 0x07, 0x08:
			return Json.number(float(_uint() if tag & 1 else -_uint()) / SCALES[(tag - 0x03) >> 1])
		0x09:
			var bytes := _take(8)
			bytes.reverse()
			return Json.number(bytes.decode_double(0)) if bytes else null
		0x0a:
			return _string()
		0x0b:
			var items := []
			for _i in _count():
				items.append(_value(_byte(), depth + 1))
			return items
		0x0c:
			var fields := {}
			for _i in _count():
				var key := _key()
				fields[key] = _value(_byte(), depth + 1)
			return fields
	return _require(false)


func _key() -> String:
	var number := _uint()
	_names[number] = _string()
	return _names[number]


func _name(number: int) -> String:
	return _names[number] if _require(_names.has(number)) else ""


func _string() -> String:
	var bytes := _take(_uint())
	# Godot would drop a leading U+FEFF, which is part of a player's text, and no String can hold U+0000.
	var utf8 := PackedByteArray([0x20])
	var start := 0
	for _i in bytes.count(0):
		var end := bytes.find(0, start)
		utf8.append_array(bytes.slice(start, end) + "\ufffd".to_utf8_buffer())
		start = end + 1
	utf8.append_array(bytes.slice(start))
	var text := utf8.get_string_from_utf8()
	_require(text.to_utf8_buffer() == utf8)
	return text.substr(1)


func _take(count: int) -> PackedByteArray:
	if not _require(count <= _bytes.size() - _at):
		return PackedByteArray()
	_at += count
	return _bytes.slice(_at - count, _at)


## A number of things to follow, each of which takes at least a byte.
func _count() -> int:
	var count := _uint()
	return count if _require(count <= _bytes.size() - _at) else 0


func _uint() -> int:
	var value := 0
	for shift in range(0, 56, 7):
		if _at >= _bytes.size():
			break
		var byte := _bytes[_at]
		_at += 1
		value |= (byte & 0x7f) << shift
		if value >= Json.MAX_EXACT_INTEGER:
			break
		if byte < 0x80:
			return value
	return int(_require(false))


func _byte() -> int:
	if not _require(_at < _bytes.size()):
		return 0
	_at += 1
	return _bytes[_at - 1]


func _require(condition: bool) -> bool:
	if not condition:
		_changes.failed = true
		_at = _bytes.size()
	return condition

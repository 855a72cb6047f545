## What one patch will do to a view. Nothing is written until all of it has been read, so a malformed patch changes
## nothing. A place in the view is a dictionary and a String, or an array and an int.

enum Action { SET, REMOVE, RESIZE }

## No message could add more elements to arrays, and adding them would use up the memory.
const MAX_GROWTH := 1 << 24

## Whether the patch is malformed.
var failed := false

## Four entries for each change: the action, the place and a value. The array is reused.
var _entries: Array = []
var _used := 0
var _growth := 0


static func value_at(parent: Variant, key: Variant) -> Variant:
	if parent is Dictionary:
		return parent.get(key)
	return parent[key] if key < parent.size() else null


func clear() -> void:
	failed = false
	_used = 0
	_growth = 0


func add(action: Action, parent: Variant, key: Variant, value: Variant) -> void:
	if _used == _entries.size():
		_entries.resize(2 * _used + 4)
	_entries[_used] = action
	_entries[_used + 1] = parent
	_entries[_used + 2] = key
	_entries[_used + 3] = value
	_used += 4


func remove(parent: Variant, key: Variant) -> void:
	failed = failed or parent is Array
	add(Action.REMOVE, parent, key, null)


## The object at a place. Anything else there is replaced by an empty one.
func object_at(parent: Variant, key: Variant) -> Dictionary:
	var value: Variant = value_at(parent, key)
	if value is not Dictionary:
		value = {}
		add(Action.SET, parent, key, value)
	return value


## The array at a place, which is to have this length.
func array_at(parent: Variant, key: Variant, length: int) -> Array:
	var value: Variant = value_at(parent, key)
	if value is not Array:
		value = []
		add(Action.SET, parent, key, value)
	_growth += maxi(0, length - value.size())
	failed = failed or length < 0 or _growth > MAX_GROWTH
	add(Action.RESIZE, value, length, null)
	return value


## Reads one operation of a JSON patch, as in docs/patches.md.
func read_json(parent: Variant, key: Variant, operation: Variant) -> void:
	match operation:
		0:
			remove(parent, key)
		{..}:
			var target := object_at(parent, key)
			for field: String in operation:
				read_json(target, field, operation[field])
		[var value]:
			add(Action.SET, parent, key, value)
		[{..}, var length] when length is int:
			var target := array_at(parent, key, length)
			for index: String in operation[0]:
				if index.length() < 10 and index.is_valid_int() and int(index) >= 0 and int(index) < length:
					read_json(target, int(index), operation[0][index])
		_:
			failed = true


func commit() -> void:
	for at in range(0, _used, 4):
		var parent: Variant = _entries[at + 1]
		var key: Variant = _entries[at + 2]
		if _entries[at] == Action.REMOVE:
			parent.erase(key)
		elif _entries[at] == Action.RESIZE:
			parent.resize(key)
		elif parent is Dictionary or key < parent.size():
			parent[key] = _entries[at + 3]
	_entries.fill(null)
	clear()

extends Node
## The Godot client, doing what a script's game steps say. docs/writing-a-client.md describes the steps and the log.

signal logged(entry: Array)

const Json := preload("../addons/tickshard/internal/json.gd")
const OwnRoom := preload("own_room.gd")

var room := OwnRoom.new()

var _controls := {}
var _others: TickshardInterpolator
var _key := ""
var _inputs: TickshardInputs


func _init() -> void:
	add_child(room)
	_listen()


func join(url: String, options: Dictionary) -> void:
	_configure(room, options)
	room.join(url)


func send(command: Variant) -> void:
	logged.emit(["outcome", await room.send(command)])


func leave() -> void:
	logged.emit(["left", await room.leave()])


func quit() -> void:
	room.close()


func interpolate(key: String, fields: Array, options: Dictionary) -> void:
	_key = key
	_others = TickshardInterpolator.new(room, fields)
	_configure(_others, options)
	room.state_changed.connect(func(view: Dictionary) -> void: _others.update(view[key]))


func predict(options: Dictionary) -> void:
	_inputs = TickshardInputs.new(room, func() -> Dictionary: return _controls, _own, _step)
	_configure(_inputs, options.merged({"fields": ["x"]}))


func controls(held: Dictionary) -> void:
	_controls = held


## What a game does for every frame.
func frame() -> Dictionary:
	return _inputs.state if _inputs else {}


func draw() -> void:
	var drawn := {"serverTick": room.server_tick()}
	if _others:
		drawn.others = {}
		for id: String in room.state[_key] if room.state else {}:
			drawn.others[id] = _or_null(_others.at(id))
	if _inputs:
		drawn.merge({"own": frame().get("x"), "corrections": _inputs.corrections})
	logged.emit(["draw", drawn])


func look() -> void:
	var known := {"you": _or_null(room.you)}
	for field: String in "game roomId tick ticking tickRate patchRate delayMs rtt unconfirmed state".split(" "):
		known[field] = room.get(field.to_snake_case())
	logged.emit(["look", known])


func _listen() -> void:
	room.status_changed.connect(_on_status)
	room.state_changed.connect(_on_state)
	room.settled.connect(func(id: int, reason: String) -> void: logged.emit(["settled", id, reason]))
	room.rules.connect(func() -> void: logged.emit(["rules"]))
	var events := {
		"presence": room.presence_changed,
		"message": room.message_received,
		"moved": room.moved,
		"rollback": room.rolled_back,
		"outdated": room.outdated,
	}
	for kind: String in events:
		events[kind].connect(func(value: Variant) -> void: logged.emit([kind, value]))


func _configure(target: Object, options: Dictionary) -> void:
	for option: String in options:
		var value: Variant = options[option]
		if option == "guest":
			target.token = TickshardGuest.new(value)
		elif option == "tokens":
			target.token = _next_token.bind(value)
		else:
			assert(option.to_snake_case() in target, option)
			target.set(option.to_snake_case(), value)


func _next_token(room_id: String, tokens: Array) -> String:
	logged.emit(["token", room_id])
	await get_tree().process_frame
	return tokens.pop_front() if tokens.size() > 1 else tokens[0]


func _own(view: Dictionary, you: String) -> Variant:
	if view.places.has(you):
		return {"x": view.places[you]}
	return null


func _step(own: Dictionary, input: Dictionary, _view: Dictionary, _tick: int) -> void:
	own.x = clampf(own.x + clampf(input.x, -1, 1) * 10, -400, 400)


func _on_status(status: TickshardRoom.Status, cause: Dictionary) -> void:
	logged.emit(["status", ["connecting", "open", "closed"][status]] + ([cause.code, cause.reason] if cause else []))


func _on_state(view: Variant) -> void:
	_check_numbers(view)
	logged.emit(["state", room.seq, room.tick, view])


## JSON does not show whether a whole number was an int, so the log says if one was not.
func _check_numbers(value: Variant) -> void:
	if value is Dictionary or value is Array:
		for part: Variant in value.values() if value is Dictionary else value:
			_check_numbers(part)
	elif (value is float and value == floorf(value) and absf(value) <= 2.0 ** 53) or (value is int and value > 2 ** 53):
		logged.emit(["wrong type of number", value])


func _or_null(value: Variant) -> Variant:
	return value if value else null

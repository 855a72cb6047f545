class_name TickshardInputs
extends TickshardBlend
## Sends the player's controls to the room, one input for each tick, and predicts what they do.
##
## It works for as long as the game keeps a reference to it.

const Glide := preload("internal/glide.gd")
const InputClock := preload("internal/input_clock.gd")

## How early an input aims to arrive, until the room has set the pace.
const MARGIN_MS := 50.0
## How long the room repeats an input when the next is missing. An input that is this overdue is not sent.
const REPEAT_MS := 250.0
## A room sends nothing while nothing changes, so a tick whose view is this overdue counts as confirmed.
const SILENCE_MS := 500.0
## How long a sent input is kept, for replaying it and for a pace that names it.
const KEEP_MS := 8000.0
## The buffer covers a game that sends up to this late. Anything more is a passing stall, which must not enlarge it.
const USUAL_LATENESS_MS := 50.0

## How long a wrong guess takes to fade.
var blend_ms := 150.0
## A smaller difference is no difference.
var tolerance := 0.000001
## How many views have shown a guess to be wrong. It stays still while the step agrees with the room.
var corrections := 0
## The player's own part of the view as it is to be drawn now, or an empty dictionary. Read it once for each frame.
var state: Dictionary:
	get:
		_advance()
		return {} if _after == null else _after.merged(_glide.draw(self, _now, _progress), true)

var _room: TickshardRoom
var _read: Callable
var _own: Callable
var _step: Callable
var _clock := InputClock.new()
var _glide := Glide.new()
## Each is `{tick, input, seen, due_at, late_ms}`.
var _sent: Array[Dictionary] = []
## The next input to be sent, which may still change; empty while none are sent.
var _open := {}
## The own part before and after the open tick, or null while the view has none.
var _before: Variant = null
var _after: Variant = null
var _now := 0.0
## The share of the open tick that has passed.
var _progress := NAN
var _view_tick := 0
## The tick that the prediction starts from; -1 when a new view has come.
var _confirmed := -1
var _has_warned := false


## [param read] gives the controls as a dictionary. To predict, [code]own(view, you)[/code] gives the player's own
## dictionary in a view, and [code]step(own, input, view, tick)[/code] does to a copy of it what one tick does.
func _init(room: TickshardRoom, read: Callable, own := Callable(), step := Callable()) -> void:
	_room = room
	_read = read
	_own = own
	_step = step
	_view_tick = room.tick
	room._polled.connect(_advance)
	room._paced.connect(_on_paced)
	room._clock_restarted.connect(_on_clock_restarted)
	room.state_changed.connect(_on_view.unbind(1))
	room.status_changed.connect(_on_status.unbind(1))
	room.rolled_back.connect(_forget.unbind(1))
	room.moved.connect(_restart.bind(null, []).unbind(1))


## Stops sending and predicting. The room stays open, and soon takes the player's input as neutral.
func close() -> void:
	_read = Callable()


func _on_view() -> void:
	_view_tick = _room.tick
	_confirmed = -1


func _on_status(status: TickshardRoom.Status) -> void:
	_forget()
	if status == TickshardRoom.Status.CLOSED:
		_restart(null, [])


func _on_paced(stamp: int, earlier_ms: float) -> void:
	for sent in _sent:
		if sent.tick == stamp:
			var stall_ms := maxf(0, sent.late_ms - USUAL_LATENESS_MS)
			var shift_ms := maxf(0, earlier_ms - stall_ms) if earlier_ms > 0 else earlier_ms
			_clock.pace = {"tick": stamp, "due_at": sent.due_at - shift_ms}


func _on_clock_restarted() -> void:
	_clock.pace = {}
	_confirmed = -1


func _forget() -> void:
	_sent.clear()
	_open = {}
	_clock.pace = {}


func _advance() -> void:
	_progress = NAN
	if not is_instance_valid(_room):
		return
	_now = _room.platform.now()
	# With no connection, the player stays where they were last drawn.
	if not _read.is_valid() or _room.status != TickshardRoom.Status.OPEN:
		return
	var server_tick := _room.server_tick()
	var encoder := _room._session.input_encoder
	if not (_room.ticking and _room.tick_rate > 0 and encoder) or is_nan(_room.rtt) or is_nan(server_tick):
		if _open or _confirmed < 0:
			_open = {}
			_restart(_own_part(), [])
		_confirmed = _view_tick
		return

	var tick_ms := 1000 / _room.tick_rate
	var estimate := server_tick + (_room.rtt / 2 + MARGIN_MS) / tick_ms
	if not _open:
		_clock.start(maxf(estimate, encoder.last_tick), _now)
	var time := _clock.advance(_now, tick_ms, estimate)
	var due := floori(time)
	var confirmed := maxi(
		_view_tick, floori(server_tick - (_room.rtt / 2 + 1000 / _room.patch_rate + SILENCE_MS) / tick_ms)
	)
	if not _open or (time - _open.tick) * tick_ms > REPEAT_MS:
		_open = _stamp(due + 1, _read_input())
		_restart(_own_part(), _inputs_between(confirmed, due, tick_ms))
	else:
		_send_up_to(time, tick_ms, encoder.neutral)
		if confirmed != _confirmed:
			_correct(_own_part(), _inputs_between(confirmed, due, tick_ms))
	_confirmed = confirmed
	_progress = time - due


func _send_up_to(time: float, tick_ms: float, neutral: Dictionary) -> void:
	var due := floori(time)
	var input := _read_input()
	# An input that is a whole tick overdue may be too late. Left as it is, it equals what the room would repeat.
	if due <= _open.tick:
		var previous: Dictionary = _sent[-1].input if _sent else neutral
		var changed := _stamp(_open.tick, input.duplicate())
		for field: String in neutral:
			# A control that was pressed during this tick stays pressed until its end, so that a short tap is not lost.
			if previous[field] == neutral[field] and input[field] == neutral[field]:
				changed.input[field] = _open.input[field]
		if changed.input != _open.input:
			_change(changed)
	while _open.tick <= due:
		_room._session.send_input(_open.tick, _open.input, _open.seen)
		var late_ms: float = (time - _open.tick) * tick_ms
		_sent.append(_open.merged({"due_at": _now - late_ms, "late_ms": late_ms}))
		_open = _stamp(_open.tick + 1, input if _open.tick == due else _open.input)
		if _after != null:
			_replay(_after, [])
			_glide.begin(self, _before, _after)
	while _sent and _now - _sent[0].due_at > KEEP_MS:
		_sent.pop_front()


## The input that the room uses in each tick after `confirmed`, up to `due`.
func _inputs_between(confirmed: int, due: int, tick_ms: float) -> Array:
	var inputs := []
	var index := _sent.size() - 1
	for tick in range(due, maxi(confirmed, floori(due - KEEP_MS / tick_ms)), -1):
		while index >= 0 and _sent[index].tick > tick:
			index -= 1
		var is_held: bool = index >= 0 and tick - _sent[index].tick <= ceili(REPEAT_MS * _room.tick_rate / 1000)
		inputs.append({"tick": tick, "input": _sent[index].input if is_held else _room._session.input_encoder.neutral})
	inputs.reverse()
	return inputs


func _stamp(tick: int, input: Dictionary) -> Dictionary:
	return {"tick": tick, "input": input, "seen": _room._session.seen_tick()}


func _read_input() -> Dictionary:
	var controls: Dictionary = _read.call()
	var input := _room._session.input_encoder.to_input(controls)
	if not _has_warned and not input.has_all(controls.keys()):
		_has_warned = true
		_room.platform.report("the controls are %s, but the game's input has only %s" % [controls.keys(), input.keys()])
	return input


func _own_part() -> Variant:
	var own: Variant = _own.call(_room.state, _room.you) if _own.is_valid() and _room.state != null else null
	return own if own is Dictionary else null


## Starts from a view, at a tick that does not follow from the last.
func _restart(own: Variant, unconfirmed: Array) -> void:
	if own == null:
		_after = null
		_glide = Glide.new()
	else:
		_replay(own, unconfirmed)
		_glide.restart(self, _before, _after, _now)


## Predicts the same open tick again, from a newer view.
func _correct(own: Variant, unconfirmed: Array) -> void:
	if own == null or _after == null:
		_restart(own, unconfirmed)
	else:
		_replay(own, unconfirmed)
		corrections += int(_glide.correct(self, _before, _after, _now))


## Gives the open tick another input, unless that would take back movement that has been drawn.
func _change(changed: Dictionary) -> void:
	var after: Variant = null if _after == null else _run(_before, [changed])
	if after == null or _glide.redirect(self, after):
		_after = after
		_open = changed


func _replay(own: Dictionary, unconfirmed: Array) -> void:
	_before = _run(own, unconfirmed)
	_after = _run(_before, [_open] if _open else [])


func _run(own: Dictionary, inputs: Array) -> Dictionary:
	own = own.duplicate(true)
	for stamped: Dictionary in inputs:
		if _step.is_valid():
			_step.call(own, stamped.input, _room.state, stamped.tick)
	return own

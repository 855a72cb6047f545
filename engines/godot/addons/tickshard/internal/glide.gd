## What to draw of a prediction that moves in whole ticks. It glides from `_from` to `_to` during each tick, and adds an
## offset that hides each correction and then fades. Each method is given the TickshardInputs, for its settings.

var _from := PackedFloat64Array()
var _to := PackedFloat64Array()
## How far it has got, without the offset.
var _at := PackedFloat64Array()
## The share of the tick that `_at` stands for.
var _progress := 0.0
## As it was at `_corrected_at`.
var _offset := PackedFloat64Array()
var _corrected_at := -INF
var _drawn := PackedFloat64Array()


## A tick begins.
func begin(how: TickshardInputs, from: Dictionary, to: Dictionary) -> void:
	_from = how._numbers(from)
	_at = _from
	_to = how._numbers(to)
	_progress = 0


## A tick begins that does not follow from the last.
func restart(how: TickshardInputs, from: Dictionary, to: Dictionary, now: float) -> void:
	_hide(how, how._difference(_at, how._numbers(from)), now)
	begin(how, from, to)


## Gives this tick another end and true, unless that would take back movement that has been drawn.
func redirect(how: TickshardInputs, to: Dictionary) -> bool:
	var done := how._difference(_from, _at)
	var left := how._difference(_at, how._numbers(to))
	for i in done.size():
		if how.fields[i] not in how.angles and done[i] * left[i] < 0 and absf(done[i]) > how.tolerance:
			return false
	_to = how._numbers(to)
	return true


## The same tick has been predicted again, from a newer view. Says whether the last guess was wrong.
func correct(how: TickshardInputs, from: Dictionary, to: Dictionary, now: float) -> bool:
	var was_wrong := false
	for error in how._difference(_to, how._numbers(to)):
		was_wrong = was_wrong or absf(error) > how.tolerance
	_from = how._numbers(from)
	_to = how._numbers(to)
	if was_wrong:
		var at := _towards_end(how, _from, _progress)
		_hide(how, how._difference(_at, at), now)
		_at = at
	return was_wrong


## The fields to draw. [param progress] is the share of the tick that has passed; with NAN the glide stands still.
func draw(how: TickshardInputs, now: float, progress: float) -> Dictionary:
	if is_nan(progress):
		progress = _progress
	_at = _towards_end(how, _at, (progress - _progress) / (1 - _progress))
	_progress = progress
	var drawn := how._moved(_at, _offset, _share_left(how, now))
	for i in _drawn.size():
		if absf(drawn[i] - _drawn[i]) <= how.tolerance:
			drawn[i] = _drawn[i]
	_drawn = drawn
	return how._named(drawn)


func _hide(how: TickshardInputs, jump: PackedFloat64Array, now: float) -> void:
	var share := _share_left(how, now)
	var is_teleport := how._is_teleport(jump)
	_offset.resize(jump.size())
	for i in jump.size():
		_offset[i] = 0.0 if is_teleport else _offset[i] * share - jump[i]
	_corrected_at = now


func _share_left(how: TickshardInputs, now: float) -> float:
	return 1 - (now - _corrected_at) / how.blend_ms if now - _corrected_at < how.blend_ms else 0.0


func _towards_end(how: TickshardInputs, from: PackedFloat64Array, share: float) -> PackedFloat64Array:
	var steps := how._difference(from, _to)
	return _to if how._is_teleport(steps) else how._moved(from, steps, share)

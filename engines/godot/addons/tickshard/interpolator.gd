class_name TickshardInterpolator
extends TickshardBlend
## Draws other players a little in the past, between two views the room really sent, so that jitter does not show.

const Lateness := preload("internal/lateness.gd")

const SAMPLES_KEPT := 64
## A late room runs up to this many ticks before it sends. A longer gap means that nothing changed.
const CATCH_UP_TICKS := 5
## Drawing that has got this far ahead goes back. Less than that, it waits for the room.
const LONGEST_WAIT_MS := 500.0

## The margin on top of measured lateness and jitter. With NAN it is one send and a tick.
var delay_ticks := NAN
## How far to guess when views are late. With NAN it is one send and two ticks.
var max_extrapolation_ticks := NAN

var _room: TickshardRoom
## Each id's latest samples, oldest first.
var _tracks: Dictionary[String, Array] = {}
var _snaps := {}
## `{tick, timeline}` of the latest view, with `is_at_rest` once a ping has asked; empty before the first.
var _latest := {}
var _lateness := Lateness.new()
var _drawn_tick := -INF
## When tick 0 would have arrived: the clock of a client that is sent none.
var _tick_zero_at := 0.0


func _init(room: TickshardRoom, smooth_fields := PackedStringArray(["x", "y"])) -> void:
	_room = room
	fields = smooth_fields


## Records the room's current tick from a dictionary of dictionaries by id. Call it for each new view.
func update(values_by_id: Dictionary) -> void:
	var tick := _room.tick
	if _latest and (tick < _latest.tick or _room.timeline != _latest.timeline):
		clear()
	var still_until := tick - _ticks_per_send()
	var has_rested: bool = _latest and still_until - _latest.tick > (0 if _latest.get("is_at_rest") else CATCH_UP_TICKS)
	if tick != _latest.get("tick"):
		_note_arrival(tick)
	if _drawn_tick - (_server_tick() - delay()) > _ticks_in(LONGEST_WAIT_MS):
		_drawn_tick = -INF

	var tracks: Dictionary[String, Array] = {}
	for key: Variant in values_by_id:
		if values_by_id[key] is not Dictionary:
			continue
		var id := str(key)
		var track: Array = _tracks.get(id, [])
		var sample := Sample.new(tick, _numbers(values_by_id[key]))
		var replaced: Sample = track.pop_back() if track and track[-1].tick == tick else null
		sample.jump = _snaps.has(id) or (replaced and replaced.jump)
		if track and snap_distance < INF:
			sample.jump = sample.jump or _is_teleport(_difference(track[-1].values, sample.values))
		if track and has_rested:
			track.append(Sample.new(still_until, track[-1].values))
		track.append(sample)
		while track.size() > SAMPLES_KEPT:
			track.pop_front()
		tracks[id] = track
	_tracks = tracks
	_snaps.clear()


## The fields to draw, or an empty dictionary for an unknown id.
func at(id: Variant) -> Dictionary:
	var track: Array = _tracks.get(str(id), [])
	if track.is_empty():
		return {}
	return _named(_values_now(track) if _room.ticking else track[-1].values)


## The first two fields to draw, or zero for an unknown id.
func position_at(id: Variant) -> Vector2:
	var values := at(id)
	return Vector2(values.get(fields[0], 0.0), values.get(fields[1], 0.0))


## How many ticks behind the room it draws.
func delay() -> float:
	var margin := _ticks_per_send() + 1.0 if is_nan(delay_ticks) else delay_ticks
	return _ticks_in(_lateness.mean + 2 * _lateness.jitter) + margin


## The tick being drawn, with a fraction. It goes back only after a stall or a rollback.
func drawn_tick() -> float:
	if not _room.ticking or not _latest:
		return _room.tick
	_drawn_tick = maxf(_drawn_tick, _server_tick() - delay())
	return _drawn_tick


## Makes the next update of this id a teleport.
func snap(id: Variant) -> void:
	_snaps[str(id)] = true


## Forgets everything.
func clear() -> void:
	_tracks.clear()
	_snaps.clear()
	_latest = {}
	_lateness = Lateness.new()
	_drawn_tick = -INF


func _note_arrival(tick: int) -> void:
	var now := _room.platform.now()
	var tick_rate := _room.tick_rate if _room.tick_rate else 1.0
	# The earliest view is the best clock. One that is very late shows that the simulation had stopped.
	var tick_zero_at := now - tick * 1000 / tick_rate
	if not _latest or tick_zero_at < _tick_zero_at or tick_zero_at - _tick_zero_at > LONGEST_WAIT_MS:
		_tick_zero_at = tick_zero_at
	_lateness.add((_server_tick() - tick) * 1000 / tick_rate, now)
	_latest = {"tick": tick, "timeline": _room.timeline}


func _values_now(track: Array) -> PackedFloat64Array:
	var tick := drawn_tick()
	_room._session.drew(tick)
	var after := track.size()
	while after > 0 and track[after - 1].tick > tick:
		after -= 1
	if after == 0:
		return track[0].values
	if after < track.size():
		return track[after - 1].values if track[after].jump else _blend(track[after - 1], track[after], tick)
	var newest: Sample = track[-1]
	if track.size() < 2 or newest.jump or _latest.get("is_at_rest"):
		return newest.values
	if not _latest.has("is_at_rest"):
		# A room in which nothing moves is as silent as a stalled link, and a guess held then would stay wrong for good.
		# A pong with no view ahead of it tells them apart.
		_latest["is_at_rest"] = false
		_room._session.link.heartbeat.ping(_note_rest.bind(_latest))
	var limit := _ticks_per_send() + 2.0 if is_nan(max_extrapolation_ticks) else max_extrapolation_ticks
	return _blend(track[-2], newest, minf(tick, newest.tick + limit))


func _note_rest(was_answered: bool, latest: Dictionary) -> void:
	latest["is_at_rest"] = was_answered


func _blend(from: Sample, to: Sample, tick: float) -> PackedFloat64Array:
	return _moved(from.values, _difference(from.values, to.values), (tick - from.tick) / (to.tick - from.tick))


func _ticks_per_send() -> int:
	return maxi(1, ceili(_room.tick_rate / _room.patch_rate)) if _room.patch_rate > 0 else 1


func _server_tick() -> float:
	var tick := _room.server_tick()
	return _ticks_in(_room.platform.now() - _tick_zero_at) if is_nan(tick) else tick


func _ticks_in(ms: float) -> float:
	return ms * _room.tick_rate / 1000


class Sample:
	var tick: int
	var values: PackedFloat64Array
	var jump := false

	func _init(at_tick: int, numbers: PackedFloat64Array) -> void:
		tick = at_tick
		values = numbers

## Reads a room's frames into a TickshardRoom's properties and signals. session.gd adds the rest of a room's life.

const Commands := preload("commands.gd")
const Frames := preload("frames.gd")
const InputEncoder := preload("input_encoder.gd")
const Json := preload("json.gd")
const Link := preload("link.gd")
const PatchDecoder := preload("patch_decoder.gd")
const ServerTime := preload("server_time.gd")
const TickClock := preload("tick_clock.gd")
const ViewChanges := preload("view_changes.gd")

var link: Link
var commands: Commands
var time: ServerTime
var clock := TickClock.new()
## This connection's, in a game with inputs.
var input_encoder: InputEncoder

var _room: TickshardRoom
## Once it is set, the room emits nothing more for this session.
var _is_over := false
## Its one element is the view, which so has a place as each of its parts does.
var _root: Array = [null]
var _changes := ViewChanges.new()
var _decoder := PatchDecoder.new(_changes)
## The `seq` of the last view, which acks do not move.
var _view_seq := 0
## The `rollback` of this room's last greeting, or null until it has greeted us.
var _last_rollback: Variant = null
var _known_version := -1
var _rewinds := false
## When the latest attempt had its address, and so the earliest that the room can have greeted it.
var _attempted_at := 0.0


func _emit(event: Signal, ...arguments: Array) -> void:
	if not _is_over:
		event.emit.callv(arguments)


func _receive(message: Variant) -> void:
	_changes.clear()
	if message is PackedByteArray:
		_show(_decoder.decode(message, _root))
		return
	var frame: Variant = Json.parse_object(message)
	if not Frames.is_valid(frame):
		link.drop("bad_frame")
		return
	match frame.get("t"):
		"welcome", "spectating":
			_greeted(frame)
		"patch":
			_changes.read_json(_root, 0, frame.p)
			_show(frame)
		"state":
			_changes.add(ViewChanges.Action.SET, _root, 0, frame.get("state"))
			_show(frame)
		"ack":
			_advance(frame)
			commands.answered(frame.id, null)
		"reject":
			commands.answered(frame.id, "disconnected" if frame.reason == "outcome_unknown" else frame.reason)
		"error":
			commands.unreadable(frame.reason)
		"msg":
			_emit(_room.message_received, frame.get("d"))
		"presence":
			_read_seats(frame.get("players", _room.players), frame.get("gone", []), frame.get("set", []))
			_emit(_room.presence_changed, _room.players)
		# The room's clock says nothing about views that are kept back.
		"clock" when _room.delay_ms == 0:
			_read_clock(frame)
		"pace":
			_emit(_room._paced, frame.tick, frame.ms)
		"rules":
			_change_rules(frame)


func _greeted(frame: Dictionary) -> void:
	var is_seated: bool = frame.t == "welcome"
	var was_open := _room.status == TickshardRoom.Status.OPEN
	var is_newer := _read_rules(frame)
	var rollback: Dictionary = frame.get("rollback", {})
	var went_back: bool = _last_rollback != null and rollback and rollback.at != _last_rollback.get("at")
	var ticks_lost := maxi(0, _room.tick - rollback.tick) if went_back else 0
	_last_rollback = rollback
	_room.timeline += signi(ticks_lost)
	_room.status = TickshardRoom.Status.OPEN
	_room.you = frame.you
	_room.delay_ms = frame.get("delay", 0)
	_room.ticking = is_seated and frame.has("ms")
	_read_seats(frame.players, [], [])
	clock = TickClock.new()
	if _room.ticking:
		clock.read(frame, _room.tick_rate, _room.platform.now())
	if frame.has("now"):
		time.read(frame.now, _attempted_at)
	if frame.has("input") and not input_encoder:
		input_encoder = InputEncoder.new(frame.input)
	if is_seated:
		_root[0] = frame.get("state")
		_room.state = _root[0]
		_room.seq = frame.seq
		_room.tick = frame.tick
		_view_seq = frame.seq
	link.established()
	link.heartbeat.ping()
	commands.welcomed(frame)
	_announce(was_open, is_newer, ticks_lost, is_seated)


## Emits the signals of a greeting.
func _announce(was_open: bool, is_newer: bool, ticks_lost: int, is_seated: bool) -> void:
	if was_open:
		_emit(_room._clock_restarted)
	else:
		_emit(_room.status_changed, TickshardRoom.Status.OPEN, {})
	# These come before the view, which an outdated build may not be able to draw.
	if is_newer:
		_emit(_room.outdated, _known_version)
	if ticks_lost > 0:
		_emit(_room.rolled_back, ticks_lost)
	_emit(_room.presence_changed, _room.players)
	if is_seated:
		_emit(_room.state_changed, _room.state)


## Says whether the game's version is newer than any known.
func _read_rules(frame: Dictionary) -> bool:
	_room.tick_rate = frame.tickRate
	_room.patch_rate = frame.get("patchRate", frame.tickRate)
	_rewinds = frame.has("rewind")
	var known := _known_version
	_known_version = maxi(known, frame.get("gameVersion", known))
	return known >= 0 and _known_version > known


func _change_rules(frame: Dictionary) -> void:
	var old_rate := _room.tick_rate
	var is_newer := _read_rules(frame)
	if _room.tick_rate != old_rate:
		clock.change_rate(old_rate, _room.tick_rate, _room.platform.now())
		_room.ticking = _room.ticking and _room.tick_rate > 0
		_emit(_room._clock_restarted)
	if is_newer:
		_emit(_room.outdated, _known_version)
	_emit(_room.rules)


func _read_clock(frame: Dictionary) -> void:
	var has_restarted := clock.read(frame, _room.tick_rate, _room.platform.now())
	_room.ticking = frame.has("ms")
	if _room.ticking:
		link.heartbeat.ping()
	else:
		_room.tick = frame.tick
	if has_restarted:
		_emit(_room._clock_restarted)


func _read_seats(seats: Array, gone: Array, changed: Array) -> void:
	var by_id := {}
	for seat: Dictionary in seats:
		by_id[seat.id] = seat
	for id: String in gone:
		by_id.erase(id)
	for seat: Dictionary in changed:
		by_id[seat.id] = seat
	_room.players = Array(by_id.values(), TYPE_DICTIONARY, &"", null)


## Makes the changes that have been read from this frame.
func _show(frame: Dictionary) -> void:
	if _changes.failed or frame.get("from", _view_seq) != _view_seq:
		link.drop("bad_frame" if _changes.failed else "missed_patch")
		return
	_advance(frame)
	_changes.commit()
	_room.state = _root[0]
	_view_seq = frame.seq
	if frame.has("c"):
		commands.shown(frame.c)
	if commands.pending.is_empty():
		link.heartbeat.answered()
	_emit(_room.state_changed, _root[0])


## Takes the `seq` and `tick` of a view or an ack.
func _advance(frame: Dictionary) -> void:
	var tick: int = frame.get("tick", _room.tick)
	_room.ticking = _room.ticking or (tick > _room.tick and _room.state != null)
	clock.reached(tick, _room.tick_rate, _room.platform.now())
	_room.seq = frame.seq
	_room.tick = tick

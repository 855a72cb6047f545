extends "frame_reader.gd"
## One stay in a room, from `join` to the close: its commands, and what to do when a connection ends.

const Outcome := preload("outcome.gd")

const TOO_LARGE := 1009
const LEFT := {"code": 4003, "reason": "left"}
## How long a leave that met the room's rate limit waits to try again.
const LEAVE_RETRY_MS := 250
## What was drawn longer ago than this is no longer taken to be on the screen.
const DRAWN_FOR_MS := 1000

var joined := Outcome.new()

## Names this client to the room, which remembers what it has run for that name.
var _name := Link.random_name()
var _leaving: Outcome
var _leave_anyway_at := INF
var _leave_again_at := INF
var _drawn_tick := 0.0
var _drawn_at := -INF
var _drawn_timeline := 0
## `[outcome, reason]`. Resuming an await runs the game's code, so that waits until the session is between two frames.
var _ended: Array[Array] = []


func _init(room: TickshardRoom) -> void:
	_room = room
	_known_version = room.game_version
	time = ServerTime.new(room._server, room.platform)
	link = Link.new(room, _address)
	link.room_id = room.room_id
	link.received.connect(_receive)
	link.ponged.connect(_expect_answers)
	link.went_down.connect(_down)
	commands = Commands.new(room.platform, room.keep_commands_ms)
	commands.transmitted.connect(link.send)
	commands.settled.connect(_settled)


func poll() -> void:
	while not _is_over and link.step():
		_resume()
	commands.poll()
	if not _is_over and _room.platform.now() >= _leave_anyway_at:
		finish(LEFT)
	elif not _is_over and _room.platform.now() >= _leave_again_at:
		_ask_to_leave()
	_resume()


## Why a command cannot be sent now, or "".
func obstacle() -> String:
	var is_closed := _is_over or _room.status == TickshardRoom.Status.CLOSED
	return "not_connected" if is_closed or _leaving else commands.obstacle()


func send(command: Variant) -> Outcome:
	var frame := {"t": "cmd", "data": command}
	if _rewinds:
		frame.seen = floorf(seen_tick() * 100 + 0.5) / 100
	var pending := commands.add(frame)
	_expect_answers()
	_emit(_room.sent, pending.id)
	return pending


func send_input(tick: int, input: Dictionary, seen: float) -> void:
	if input_encoder and tick > input_encoder.last_tick:
		link.send(input_encoder.encode(tick, input, seen))
		# A player who acts and sees nothing happen may have a dead link.
		if input != input_encoder.neutral:
			link.heartbeat.expect_answer(_room.timeout_ms)


## Notes the tick that the game has drawn others at.
func drew(tick: float) -> void:
	_drawn_tick = tick
	_drawn_at = _room.platform.now()
	_drawn_timeline = _room.timeline


## The tick on the screen, which goes with each command and input; NAN if the game does not rewind.
func seen_tick() -> float:
	if not _rewinds:
		return NAN
	var is_shown := _drawn_timeline == _room.timeline and _room.platform.now() - _drawn_at < DRAWN_FOR_MS
	return _drawn_tick if is_shown else float(_room.tick)


func ping() -> Outcome:
	var pong := Outcome.new()
	link.heartbeat.ping(_end_ping.bind(pong))
	return pong


func leave() -> Outcome:
	if not _leaving:
		_leaving = Outcome.new()
		_leave_anyway_at = _room.platform.now() + _room.timeout_ms
		_ask_to_leave()
	return _leaving


func finish(cause: Dictionary) -> void:
	if _is_over or _room.status == TickshardRoom.Status.CLOSED:
		return
	_room.status = TickshardRoom.Status.CLOSED
	input_encoder = null
	link.close()
	commands.abandon()
	_end_join(cause.reason if cause.reason else "disconnected")
	_end_leave("")
	_emit(_room.status_changed, TickshardRoom.Status.CLOSED, cause)
	_is_over = true
	# A closed room may never be polled again, and whoever closed it may be about to await one of these.
	(func() -> void: _resume()).call_deferred()


## The room is being freed.
func stop() -> void:
	_is_over = true
	link.close()


func _resume() -> void:
	while _ended:
		var ended: Array = _ended.pop_front()
		ended[0].finished.emit(ended[1])


func _announce(was_open: bool, is_newer: bool, ticks_lost: int, is_seated: bool) -> void:
	if joined:
		# Whoever awaits the join goes first, and so can connect to the greeting's signals.
		_end_join("")
		_resume()
	super(was_open, is_newer, ticks_lost, is_seated)


func _end_join(reason: String) -> void:
	if joined:
		_ended.append([joined, reason])
	joined = null


func _end_ping(was_answered: bool, pong: Outcome) -> void:
	_ended.append([pong, "" if was_answered else "disconnected"])


func _end_leave(reason: String) -> void:
	if _leaving:
		_ended.append([_leaving, reason])
	_leaving = null
	_leave_anyway_at = INF
	_leave_again_at = INF


func _ask_to_leave() -> void:
	_leave_again_at = _room.platform.now() + LEAVE_RETRY_MS if commands.obstacle() else INF
	if _leave_again_at == INF:
		commands.add({"t": "leave"}).finished.connect(_leave_answered)
		_expect_answers()


func _leave_answered(reason: String) -> void:
	if _is_over or reason in ["", "internal_error"]:
		finish(LEFT)
	elif reason == "rate_limited":
		_leave_again_at = _room.platform.now() + LEAVE_RETRY_MS
	else:
		_end_leave(reason)


func _settled(settled: Array[Commands.Pending]) -> void:
	link.heartbeat.answered()
	_expect_answers()
	for one in settled:
		_ended.append([one, one.reason])
		if not one.is_leave:
			_emit(_room.settled, one.id, one.reason)


## A player who acts should not wait for the next regular ping to learn that the link is dead.
func _expect_answers() -> void:
	if _room.status == TickshardRoom.Status.OPEN and commands.pending:
		link.heartbeat.expect_answer(_room.timeout_ms)


func _address() -> String:
	_attempted_at = _room.platform.now()
	var role := "&spectate=1" if _room.spectate else "&client=" + _name if _room.keep_commands_ms != 0 else ""
	return "rooms/%s/%s?v=5%s%s" % [_room.game, _room.room_id, "&patches=b2" if _room.binary else "", role]


func _down(cause: Dictionary) -> void:
	var is_move := Link.is_move(cause)
	# A game that has greeted us is no typing mistake: during a deploy, one node may lack it.
	var is_lasting: bool = link.is_lasting(cause) and not (cause.reason == "no_such_game" and _room.you)
	if is_lasting:
		_room.platform.report("%s (%s)" % [cause.message, cause.reason])
	if _leaving:
		# Connecting again would take a new seat if the leave has worked.
		finish(cause if Link.is_final(cause) and not is_move else LEFT)
		return
	if is_lasting or (not is_move and (Link.is_final(cause) or not _room.reconnect)):
		finish(cause)
		return

	_room.status = TickshardRoom.Status.CONNECTING
	_decoder = PatchDecoder.new(_changes)
	input_encoder = null
	link.retry(cause)
	if is_move:
		_move_to(cause.reason.split("/"))
		commands.abandon()
	else:
		commands.disconnected()
	if cause.code == TOO_LARGE:
		commands.too_large()
	_emit(_room.status_changed, TickshardRoom.Status.CONNECTING, cause)
	if is_move:
		_emit(_room.moved, _room.room_id)


## The target is a room, or a game and a room.
func _move_to(target: PackedStringArray) -> void:
	if target.size() > 1 and target[-2].uri_encode() != _room.game:
		_room.game = target[-2].uri_encode()
		_known_version = -1
	_room.room_id = target[-1].uri_encode()
	_room.code = ""
	_room.timeline += 1
	link.room_id = _room.room_id
	_last_rollback = null

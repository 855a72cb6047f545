class_name TickshardRoom
extends TickshardClient
## A seat in an authoritative room. After [method join] it connects, and again whenever the connection is lost.
##
## Only the room changes the properties that are not exported.

## The view has changed.
signal state_changed(view: Variant)
## The seats have changed.
signal presence_changed(seats: Array[Dictionary])
## The game has sent a message.
signal message_received(data: Variant)
## A connection has opened, or has ended for the cause [code]{code, reason}[/code].
signal status_changed(new_status: Status, cause: Dictionary)
## The player was handed over to this room.
signal moved(new_room_id: String)
## A crash took back ticks that this client had seen.
signal rolled_back(ticks_lost: int)
## The game has a newer version than this build knows.
signal outdated(version: int)
## The game's rules were replaced while the connection stayed open.
signal rules
## A command has entered [member unconfirmed].
signal sent(id: int)
## A command has left [member unconfirmed]. The reason is "" if it ran.
signal settled(id: int, reason: String)
# These three are for TickshardInputs.
signal _polled
signal _clock_restarted
signal _paced(stamp: int, earlier_ms: float)

enum Status { CONNECTING, OPEN, CLOSED }

const Session := preload("internal/session.gd")
const ROOM_PATH := "^(.*/)rooms/([^/]+)/([A-Za-z0-9_-]{1,64})$"

## An address such as [code]wss://example.com/rooms/arena/lobby[/code]. If it is set, the node joins by itself.
@export var url := ""
## Watch without a seat.
@export var spectate := false
## The game's version that this build was written for. With -1 it is the first that the node meets.
@export var game_version := -1
## False closes at the first loss.
@export var reconnect := true
## False asks for JSON patches, which are easier to read in a capture.
@export var binary := true
## How long a command waits for a connection. 0 turns off waiting and resending.
@export var keep_commands_ms := 10000

## It is CLOSED until [method join], and after that only once the node has stopped trying.
var status := Status.CLOSED
## The latest view, or null until there is one. Patches change it in place, so do not change it yourself, and use
## [code]duplicate(true)[/code] to keep it.
var state: Variant = null
## The game, which a handover may change.
var game := ""
## The room, which a handover changes.
var room_id := ""
## The short code that others can join by, if a [TickshardServer] found the room by quick join, create or a code.
var code := ""
## This player's id, once connected.
var you := ""
## Every seat as [code]{id, connected}[/code], in order of joining.
var players: Array[Dictionary] = []
## Counts changes of the room's state.
var seq := 0
## The tick that [member state] shows.
var tick := 0
## Whether the room's simulation is running.
var ticking := false
## Ticks in a second, or 0 in a game of events.
var tick_rate := 0.0
## Views in a second.
var patch_rate := 0.0
## How far a spectator is kept behind the players.
var delay_ms := 0.0
## A number that changes when a view does not follow from the last: after a rollback, a handover or a new join.
var timeline := 0
## The usual round trip in milliseconds, or NAN until one is measured.
var rtt: float:
	get:
		return _session.link.heartbeat.rtt if _session else NAN
## [code]{id, command}[/code] for each command that [member state] does not show yet.
var unconfirmed: Array[Dictionary]:
	get:
		return _session.commands.unconfirmed() if _session else ([] as Array[Dictionary])

var _session: Session


func _notification(what: int) -> void:
	if what == NOTIFICATION_INTERNAL_PROCESS:
		if url and not _session and _join(url, "") == null:
			url = ""
		poll()
	elif what == NOTIFICATION_PREDELETE and _session:
		_session.stop()


## Closes any earlier connection, and connects to this address. Awaited, it gives "" once the room has let the player
## in, or the reason why the node has closed. Signals that are connected straight after that miss nothing.
func join(address: String) -> String:
	var joined := _join(address, "")
	return await joined.finished if joined else "bad_address"


## Handles all that has arrived or become due. A node in the tree calls it for every frame.
func poll() -> void:
	# A listener that joins another room replaces the session, and this one must outlive its own poll.
	var session := _session
	if session:
		session.poll()
		_polled.emit()


## Awaited, it gives "" when [member state] shows the command's result, and otherwise the reason why not.
func send(command: Variant) -> String:
	var obstacle := _session.obstacle() if _session else "not_connected"
	return obstacle if obstacle else await _session.send(command).finished


## Gives up the seat and closes. Awaited, it gives "", or the reason if the game refuses to let the player go.
func leave() -> String:
	if status != Status.OPEN or spectate:
		if _session:
			_session.finish(Session.LEFT)
		return ""
	return await _session.leave().finished


## Closes. The room keeps the seat for as long as it keeps any absent player's.
func close() -> void:
	var session := _session
	if session:
		session.finish({"code": 1000, "reason": "closed"})


## Awaited, it gives true after one round trip, or false if there is no connection to make it on.
func ping() -> bool:
	return status != Status.CLOSED and await _session.ping().finished == ""


## The room's tick at this moment, with a fraction; NAN until the room has sent its clock.
func server_tick() -> float:
	return _session.clock.tick_at(platform.now(), tick_rate, 0.0 if is_nan(rtt) else rtt) if _session else NAN


## The server's time in Unix milliseconds, for countdowns. Until the first connection it is the device's.
func server_now() -> float:
	return _session.time.now(0.0 if is_nan(rtt) else rtt) if _session else Time.get_unix_time_from_system() * 1000


func _join(address: String, room_code: String) -> Session.Outcome:
	close()
	var parts := RegEx.create_from_string(ROOM_PATH).search(_socket_url(address))
	if not parts:
		# The message leaves out the address, which may hold a token.
		platform.report("the address must be ws://<host>/rooms/<game>/<room id of 1 to 64 letters, digits, - or _>")
		return null
	_server = parts.get_string(1)
	game = parts.get_string(2)
	room_id = parts.get_string(3)
	status = Status.CONNECTING
	state = null
	code = room_code
	you = ""
	players = []
	ticking = false
	timeline += 1
	_session = Session.new(self)
	return _session.joined

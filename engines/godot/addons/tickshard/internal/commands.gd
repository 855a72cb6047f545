## The commands that await an answer, and the client's half of running each exactly once.

signal transmitted(text: String)
## These commands have all left, each with its `reason`, which is "" if it ran.
signal settled(commands: Array[Pending])

const Json := preload("json.gd")

const MAX_PENDING := 1024

## In id order.
var pending: Array[Pending] = []

var _platform: TickshardPlatform
## How long a command waits for a connection.
var _keep_ms: float
var _last_id := 0
var _is_connected := false
## The reasons of `error` frames, which name no command, whose command is not yet known.
var _unreadable: Array[String] = []


func _init(platform: TickshardPlatform, keep_ms: float) -> void:
	_platform = platform
	_keep_ms = keep_ms


## Why a command cannot be added now, or "".
func obstacle() -> String:
	if not _is_connected and _keep_ms == 0:
		return "not_connected"
	return "too_many_commands" if pending.size() >= MAX_PENDING else ""


## Adds a `cmd` or `leave` frame, which has no id yet.
func add(frame: Dictionary) -> Pending:
	_last_id += 1
	var added := Pending.new()
	added.id = _last_id
	added.is_leave = frame.t == "leave"
	added.text = Json.stringify(frame.merged({"id": _last_id}))
	added.expires_at = _platform.now() + _keep_ms
	pending.append(added)
	if _is_connected:
		_send(added)
	return added


func unconfirmed() -> Array[Dictionary]:
	var commands: Array[Dictionary] = []
	for one in pending:
		if not one.is_leave:
			commands.append({"id": one.id, "command": Json.parse_object(one.text).data})
	return commands


func poll() -> void:
	while not _is_connected and pending and _platform.now() >= pending[0].expires_at:
		_settle([pending[0].unanswered()])


func welcomed(welcome: Dictionary) -> void:
	var reasons := {}
	for refusal: Array in welcome.get("refused", []):
		reasons[refusal[0]] = refusal[1]
	_is_connected = true
	_unreadable.clear()
	var known: Array[Pending] = []
	for one in pending:
		# A leave is pending here only after a second welcome on one connection, which may have undone it.
		if not one.is_sent or one.is_leave or one.id > welcome.get("c", INF):
			_send(one)
		elif not welcome.has("c") or one.id <= welcome.get("from", 0):
			known.append(one.failed("disconnected"))
		else:
			known.append(one.failed(reasons[one.id]) if reasons.has(one.id) else one)
	_settle(known)


## A view has come that shows every command up to this one.
func shown(id: int) -> void:
	# While one of them is known to have been unreadable, only acks can tell which.
	if _unreadable.is_empty():
		_settle(pending.filter(func(one: Pending) -> bool: return one.id <= id))


## [param reason] is null for an ack.
func answered(id: int, reason: Variant) -> void:
	var index := pending.find_custom(func(one: Pending) -> bool: return one.id == id)
	if index < 0:
		return
	# Acks come in order, so the commands that this one passes are the unreadable ones.
	var known := _blame(index if reason == null and _unreadable else 0)
	known.append(pending[index] if reason == null else pending[index].failed(reason))
	_settle(known)
	_blame_the_rest()


func unreadable(reason: String) -> void:
	if _unreadable.size() < pending.size():
		_unreadable.append(reason)
	_blame_the_rest()


## The connection was closed over a message's size. Sending that one again would close the next one too.
func too_large() -> void:
	var longest: Pending = null
	for one in pending:
		if one.is_sent and (not longest or one.text.length() > longest.text.length()):
			longest = one
	if longest:
		_settle([longest.failed("message_too_large")])


func disconnected() -> void:
	if not _is_connected:
		return
	_is_connected = false
	if _keep_ms == 0:
		abandon()
	for one in pending:
		one.expires_at = _platform.now() + _keep_ms


## Fails every command. A leave succeeds, since the client stays away whether or not the room has heard of it.
func abandon() -> void:
	_is_connected = false
	for one in pending:
		if not one.is_leave:
			one.unanswered()
	_settle(pending.duplicate())


func _send(one: Pending) -> void:
	one.is_sent = true
	transmitted.emit(one.text)


func _blame(count: int) -> Array[Pending]:
	var culprits: Array[Pending] = pending.slice(0, count)
	for one in culprits:
		one.failed(_unreadable.pop_front() if _unreadable else "invalid_message")
	return culprits


func _blame_the_rest() -> void:
	if _unreadable.size() == pending.size():
		_settle(_blame(pending.size()))


func _settle(commands: Array[Pending]) -> void:
	for one in commands:
		pending.erase(one)
	if commands:
		settled.emit(commands)


class Pending:
	extends "outcome.gd"

	var id: int
	var text: String
	var is_leave: bool
	var is_sent := false
	## It counts only while there is no connection.
	var expires_at: float
	var reason := ""

	func failed(why: String) -> Pending:
		# An empty reason would read as success.
		reason = why if why else "refused"
		return self

	func unanswered() -> Pending:
		return failed("disconnected" if is_sent else "not_connected")

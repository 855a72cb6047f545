## One WebSocket at a time, opened again with backoff.

## A String or a PackedByteArray.
signal received(message: Variant)
signal ponged
## The owner must call `retry` or `close`. The cause is `{code, reason}`; a refusal adds `message` and `lasting`.
signal went_down(cause: Dictionary)

const Heartbeat := preload("heartbeat.gd")

const RESTART := 1012
const MOVED := 4004
const FIRST_RETRY_MS := 250.0
const LONGEST_RETRY_MS := 5000.0
## A server that announced its restart is back in a moment: this many tries come before any backing off.
const RETRIES_AFTER_RESTART := 20
## Redirects are followed at once, unless they go round in a circle.
const REDIRECTS_WITHOUT_WAIT := 4
## Only the server's own words count: a proxy may answer 404 for as long as a deploy takes.
const REFUSALS := ["bad_address", "banned", "not_enabled", "demos_off", "origin_not_allowed", "unavailable"]
const REFUSAL_PREFIXES := ["token_", "invalid_", "no_such_"]

var heartbeat: Heartbeat
## What a token function is asked about.
var room_id := ""

var _client: TickshardClient
## Gives the path and query of an attempt that begins now, without the token.
var _address_of: Callable
var _address := ""
var _socket: TickshardSocket
var _is_open := false
## Changes when an attempt is abandoned, so that what it awaited is ignored.
var _attempt := 0
var _connect_at := -INF
var _give_up_at := INF
var _failures := 0
var _quick_retries := 0
## Sockets that have opened since the server last let us in.
var _ungreeted := 0


func _init(client: TickshardClient, address_of: Callable) -> void:
	_client = client
	_address_of = address_of
	heartbeat = Heartbeat.new(client)
	heartbeat.ping_due.connect(send.bind("ping"))


## A word that nobody else will choose, by which the server knows a client again on its next connection.
static func random_name() -> String:
	return Crypto.new().generate_random_bytes(16).hex_encode()


static func retry_delay_ms(failures: int, platform: TickshardPlatform) -> float:
	return minf(LONGEST_RETRY_MS, FIRST_RETRY_MS * pow(2, failures)) * (0.5 + platform.random() / 2)


static func is_final(cause: Dictionary) -> bool:
	return cause.code >= 4000 and cause.code < 4100


static func is_move(cause: Dictionary) -> bool:
	return cause.code == MOVED and cause.reason != ""


## Whether the next attempt would be refused as this one was.
func is_lasting(cause: Dictionary) -> bool:
	return cause.get("lasting", false) and (_client.token is String or not cause.reason.begins_with("token_"))


## Handles one thing that has happened, and says whether there was one.
func step() -> bool:
	var now := _client.platform.now()
	# The socket is read before any time limit is checked, so that a pause of the game is no timeout.
	if _socket and _read():
		return true
	if now >= _connect_at:
		_connect()
	elif now >= _give_up_at or not heartbeat.poll():
		drop("timeout")
	else:
		return false
	return true


## The server has let us in: the next loss starts the backoff afresh.
func established() -> void:
	_failures = 0
	_quick_retries = 0
	_ungreeted = 0
	heartbeat.answered()


func retry(cause: Dictionary) -> void:
	if cause.code == RESTART:
		_quick_retries = RETRIES_AFTER_RESTART
	var exponent := 0 if _quick_retries > 0 else _failures
	if _quick_retries > 0:
		_quick_retries -= 1
	else:
		_failures += 1
	_connect_at = _client.platform.now()
	if not is_move(cause) or exponent >= REDIRECTS_WITHOUT_WAIT:
		_connect_at += retry_delay_ms(exponent, _client.platform)


func send(message: Variant) -> void:
	if _is_open:
		_socket.send(message)


## Gives up on this connection without waiting for the other side.
func drop(reason: String, details := {}) -> void:
	close()
	went_down.emit(details.merged({"code": TickshardSocket.ABNORMAL, "reason": reason}))


## Ends the connection or the attempt, with everything that it was waiting for.
func close() -> void:
	if _socket:
		_socket.close()
	_socket = null
	_is_open = false
	_attempt += 1
	_connect_at = INF
	_give_up_at = INF
	heartbeat.stop()


func _connect() -> void:
	_connect_at = INF
	_give_up_at = _client.platform.now() + _client.timeout_ms
	var attempt := _attempt
	var given := await _client._get_token(room_id, _failures > 0)
	if attempt != _attempt:
		return
	if given.has("error"):
		drop(given.error, {"message": given.message, "lasting": given.lasting})
		return
	_address = "%s%s&token=%s" % [_client._server, _address_of.call(), given.token.uri_encode()]
	_socket = _client.platform.open_socket(_address)


func _read() -> bool:
	var message: Variant = _socket.receive()
	if _socket.has_opened and not _is_open:
		_is_open = true
		_give_up_at = INF
		_ungreeted += 1
		heartbeat.start()
		# A large first view on a slow link holds up the pong too, so each attempt allows it more time.
		heartbeat.expect_answer(_client.timeout_ms * _ungreeted)
	if message is String and message == "pong":
		heartbeat.pong()
		ponged.emit()
	elif message != null:
		received.emit(message)
	elif _socket.close_code == 0:
		return false
	elif _is_open:
		var cause := {"code": _socket.close_code, "reason": _socket.close_reason}
		close()
		went_down.emit(cause)
	else:
		_ask_why()
	return true


## A browser hides the answer to an upgrade, and the server repeats it to a POST.
func _ask_why() -> void:
	_socket.close()
	_socket = null
	var attempt := _attempt
	var answer := await _client.platform.ask(HTTPClient.METHOD_POST, _address)
	if attempt != _attempt:
		return
	var reason := str(answer.body.get("error"))
	if reason in REFUSALS or REFUSAL_PREFIXES.any(func(prefix: String) -> bool: return reason.begins_with(prefix)):
		drop(
			reason,
			{"message": str(answer.body.get("message")), "lasting": answer.status != 429 and answer.status < 500}
		)
	else:
		drop("")

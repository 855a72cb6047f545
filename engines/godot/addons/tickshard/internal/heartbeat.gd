## The pings of one connection after another. Only an answer proves a link alive, since that needs both directions.

signal ping_due

const SAMPLES_KEPT := 5
## With fewer samples than this, the median cannot outvote a bad one.
const SAMPLES_TRUSTED := 3
## A round trip this long may have measured a pause of the game.
const SUSPECT_MS := 500.0
## The share of its time that an answer gets before a ping asks whether the link is alive.
const SHARE_BEFORE_PING := 0.25

## The median of the last few round trips in milliseconds, or NAN until one is measured.
var rtt := NAN

var _client: TickshardClient
var _samples: Array[float] = []
## Each is `{sent_at, due_at, done}`.
var _pings: Array[Dictionary] = []
## INF while there is no connection.
var _regular_at := INF
var _for_answer_at := INF
var _for_answer_timeout_ms := 0.0


func _init(client: TickshardClient) -> void:
	_client = client


func start() -> void:
	_regular_at = _client.platform.now() + _client.ping_interval_ms


func stop() -> void:
	_regular_at = INF
	answered()
	while _pings:
		_tell(_pings.pop_front().done, false)


## Sends the pings that are due. False means that the link has been silent for too long.
func poll() -> bool:
	var now := _client.platform.now()
	for sent in _pings:
		if now >= sent.due_at:
			return false
	if now >= _regular_at:
		start()
		ping()
	if now >= _for_answer_at:
		answered()
		ping(Callable(), _for_answer_timeout_ms)
	return true


## [param done] is told whether the pong came.
func ping(done := Callable(), timeout_ms: float = _client.timeout_ms) -> void:
	if _regular_at == INF:
		_tell(done, false)
		return
	var now := _client.platform.now()
	_pings.append({"sent_at": now, "due_at": now + timeout_ms, "done": done})
	ping_due.emit()


func pong() -> void:
	if _pings.is_empty():
		return
	var sent: Dictionary = _pings.pop_front()
	_samples.append(_client.platform.now() - sent.sent_at)
	_samples = _samples.slice(-SAMPLES_KEPT)
	var sorted := _samples.duplicate()
	sorted.sort()
	rtt = sorted[(sorted.size() - 1) >> 1]
	if rtt > SUSPECT_MS and _samples.size() < SAMPLES_TRUSTED:
		ping()
	_tell(sent.done, true)


## The link is silent unless [method answered] is called, or a pong comes, in time. A quick answer costs no ping.
func expect_answer(timeout_ms: float) -> void:
	if _regular_at < INF and _for_answer_at == INF:
		_for_answer_at = _client.platform.now() + timeout_ms * SHARE_BEFORE_PING
		_for_answer_timeout_ms = timeout_ms * (1 - SHARE_BEFORE_PING)


func answered() -> void:
	_for_answer_at = INF


func _tell(done: Callable, was_answered: bool) -> void:
	if done.is_valid():
		done.call(was_answered)

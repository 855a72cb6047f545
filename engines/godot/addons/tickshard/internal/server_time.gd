## Estimates the server's Unix time, whatever the device's clock says.

## A reading that may be further out than this, as after loading a level, is taken again.
const TOLERANCE_MS := 1000.0
const MAX_REQUESTS := 3

var _url: String
var _platform: TickshardPlatform
## From the platform's clock to the server's.
var _offset := NAN
var _doubt_ms := 0.0
var _requests_left := 0
var _is_asking := false


func _init(server: String, platform: TickshardPlatform) -> void:
	_url = server + "api/time"
	_platform = platform


## Takes the time from a greeting that has just arrived. The server read its clock at some moment after [param since].
func read(server_ms: float, since: float) -> void:
	_take(server_ms, since)
	_requests_left = MAX_REQUESTS


func now(rtt: float) -> float:
	if is_nan(_offset):
		return Time.get_unix_time_from_system() * 1000
	if _doubt_ms > TOLERANCE_MS and not _is_asking and _requests_left > 0:
		_ask()
	return _platform.now() + _offset + minf(rtt, _doubt_ms) / 2


func _take(server_ms: float, since: float) -> void:
	_offset = server_ms - _platform.now()
	_doubt_ms = _platform.now() - since


func _ask() -> void:
	_is_asking = true
	_requests_left -= 1
	var asked_at := _platform.now()
	var answer: Dictionary = await _platform.request(HTTPClient.METHOD_GET, _url)
	_is_asking = false
	if answer.body.is_valid_float() and _platform.now() - asked_at < _doubt_ms:
		_take(float(answer.body), asked_at)

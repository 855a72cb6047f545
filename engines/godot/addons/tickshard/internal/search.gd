## One wait in a queue. After a lost connection or a deploy it queues again, with the same ticket.

signal waiting(count: int, missing: Array)
## The `match` frame, or `{error}`.
signal ended(result: Dictionary)

const Frames := preload("frames.gd")
const Json := preload("json.gd")
const Link := preload("link.gd")

var _link: Link
var _path: String
var _has_heard := false
var _was_token_refused := false


func _init(client: TickshardClient, queue: String, options: Dictionary, region: String) -> void:
	_path = "queues/%s?ticket=%s" % [queue.uri_encode(), Link.random_name()]
	if options:
		_path += "&options=" + Json.stringify(options).uri_encode()
	if region:
		_path += "&region=" + region.uri_encode()
	_link = Link.new(client, _address)
	_link.received.connect(_receive)
	_link.went_down.connect(_down)


func poll() -> void:
	while _link.step():
		pass


func stop() -> void:
	_link.close()


func end(result: Dictionary) -> void:
	stop()
	ended.emit(result)


func _address() -> String:
	return _path


func _receive(message: Variant) -> void:
	var frame: Variant = Json.parse_object(message) if message is String else null
	if not Frames.is_valid(frame):
		_link.drop("bad_frame")
		return
	_link.established()
	_has_heard = true
	_was_token_refused = false
	match frame.get("t"):
		"waiting":
			waiting.emit(frame.count, frame.get("missing", []))
		"match":
			end(frame)


func _down(cause: Dictionary) -> void:
	var is_lasting: bool = cause.get("lasting", false)
	var is_about_token: bool = is_lasting and cause.reason.begins_with("token_")
	# The token gets one chance to be renewed. During a deploy, one node may lack what another had.
	var may_mend: bool = (
		not _was_token_refused if is_about_token else _has_heard and cause.reason.begins_with("no_such_")
	)
	_was_token_refused = _was_token_refused or is_about_token
	if Link.is_final(cause) or (is_lasting and not may_mend):
		end({"error": cause.reason if cause.reason else "refused"})
	else:
		_link.retry(cause)

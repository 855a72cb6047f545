extends SceneTree
## Takes steps from the loopback port that is named after `--`, and sends back the log, as lines of JSON.

const Json := preload("../addons/tickshard/internal/json.gd")
const Puppet := preload("full_puppet.gd")
const Stream := preload("../addons/tickshard/internal/stream.gd")

var _driver := Stream.new("127.0.0.1", int(OS.get_cmdline_user_args()[0]), null)
var _puppet := Puppet.new()
var _unread := PackedByteArray()


func _initialize() -> void:
	root.add_child(_puppet)
	_puppet.logged.connect(func(entry: Array) -> void: _driver.write((Json.stringify(entry) + "\n").to_utf8_buffer()))


func _process(_delta: float) -> bool:
	_unread.append_array(_driver.read())
	while _unread.has(10):
		var end := _unread.find(10)
		var step: Array = Json.parse_object('{"step":%s}' % _unread.slice(0, end).get_string_from_utf8()).step
		_unread = _unread.slice(end + 1)
		_puppet.callv(step[0].to_snake_case(), step.slice(1))
	_puppet.frame()
	return _driver.failed

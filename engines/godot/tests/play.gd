extends SceneTree
## Plays each script that is named after `--` in virtual time, and prints its log as one line.

const Json := preload("../addons/tickshard/internal/json.gd")
const Puppet := preload("full_puppet.gd")


func _initialize() -> void:
	for file in OS.get_cmdline_user_args():
		print("[%s]" % ",".join(_play(Json.parse_object(FileAccess.get_file_as_string(file)).steps)))
	quit()


func _play(steps: Array) -> PackedStringArray:
	var world := World.new()
	var puppet := Puppet.new()
	puppet.room.platform = world
	puppet.server.platform = world
	puppet.logged.connect(world.note)
	for step: Array in steps:
		while world.time < step[0]:
			world.time += 1
			puppet.room.poll()
			puppet.frame()
		match step[1]:
			"pause":
				world.time += step[2]
			"open":
				world.socket.has_opened = true
			"text":
				world.socket.messages.append_array(step.slice(2))
			"binary":
				world.socket.messages.append(step[2].hex_decode())
			"close":
				world.socket.close_code = step[2]
				world.socket.close_reason = step[3]
				world.answer = step[4] if step.size() > 4 else [0, null]
			_:
				puppet.callv(step[1].to_snake_case(), step.slice(2))
		puppet.room.poll()
		puppet.frame()
	var entries := world.entries.duplicate()
	# Godot leaks an await that is still under way when its node is freed.
	puppet.room.close()
	puppet.room.poll()
	puppet.free()
	return entries


class World:
	extends TickshardPlatform

	var time := 0
	var entries := PackedStringArray()
	var socket: Socket
	var answer := [0, null]

	func note(entry: Array) -> void:
		entries.append(Json.stringify([time] + entry))

	func now() -> float:
		return time

	func random() -> float:
		return 1.0

	func open_socket(url: String) -> TickshardSocket:
		var query := RegEx.create_from_string("client=\\w+").sub(url.get_slice("?", 1), "client=NAME").split("&")
		query.sort()
		note(["connect", "%s?%s" % [url.get_slice("?", 0).trim_prefix("ws://game.test"), "&".join(query)]])
		socket = Socket.new()
		socket.sent.connect(note)
		return socket

	func request(_method: HTTPClient.Method, _url: String, _token := "", _json := "") -> Dictionary:
		return {"status": answer[0], "body": Json.stringify(answer[1])}

	func report(_message: String) -> void:
		pass


class Socket:
	extends TickshardSocket

	signal sent(entry: Array)

	var messages := []

	func receive() -> Variant:
		return messages.pop_front()

	func send(message: Variant) -> void:
		if message is String:
			sent.emit(["text", message if message == "ping" else Json.parse_object(message)])
		else:
			sent.emit(["binary", message.hex_encode()])

	func close() -> void:
		pass

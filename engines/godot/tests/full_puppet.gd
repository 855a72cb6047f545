extends "puppet.gd"
## Adds the steps that engines/tests takes, and the shared scripts do not.

var server := TickshardServer.new()


func _init() -> void:
	super()
	add_child(server)
	server.waiting.connect(func(count: int, missing: Array) -> void: logged.emit(["waiting", count, missing]))


func use_server(url: String, options: Dictionary) -> void:
	_configure(server, options.merged({"url": url}))


func find(way: String, arguments: Array) -> void:
	logged.emit(["found", await server.callv(way.to_snake_case(), [room] + arguments), room.code])


## Takes a new node, and connects its signals only after awaiting the join.
func join_then_listen(game: String, room_id: String) -> void:
	room = OwnRoom.new()
	room.game_version = 1
	add_child(room)
	var reason := await server.join(room, game, room_id)
	_listen()
	logged.emit(["found", reason, room.code])


func send_at_close() -> void:
	room.status_changed.connect(
		func(status: TickshardRoom.Status, _cause: Dictionary) -> void:
			if status == TickshardRoom.Status.CLOSED:
				send(1)
	)


func ask(method: String, arguments: Array) -> void:
	var answer: Dictionary = await server.callv(method.replace("setName", "setPlayerName").to_snake_case(), arguments)
	logged.emit(["answer", answer.get("error", answer)])


func join_by_property(url: String, token: String) -> void:
	room.token = token
	room.url = url


## Logs who each of two new nodes is, which join at once with the default token.
func join_twice(url: String) -> void:
	for room_id: String in ["a", "b"]:
		var node := TickshardRoom.new()
		node.presence_changed.connect(func(_seats: Array) -> void: logged.emit(["you", node.you]), CONNECT_ONE_SHOT)
		add_child(node)
		node.join(url + room_id)


func pause() -> void:
	get_tree().paused = true


func cancel() -> void:
	server.cancel()


func time() -> void:
	logged.emit(["time", room.server_now()])


func trust(certificate_file: String) -> void:
	var certificate := X509Certificate.new()
	certificate.load(certificate_file)
	room.platform.tls_options = TLSOptions.client(certificate)


func use_browser_socket() -> void:
	room.platform = BrowserPlatform.new()


class BrowserPlatform:
	extends TickshardPlatform

	func open_socket(url: String) -> TickshardSocket:
		return BrowserSocket.new(url)

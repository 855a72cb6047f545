class_name TickshardPlatform
extends RefCounted
## All that the addon needs of the world. Extend it to bring another socket, or to test with virtual time.

const Json := preload("internal/json.gd")
const BrowserSocket := preload("internal/browser_socket.gd")
const StreamSocket := preload("internal/stream_socket.gd")

const HTTP_TIMEOUT_SECONDS := 10.0
const MAX_ANSWER_BYTES := 16 << 20

## Which certificates to trust. A web export leaves that to the browser.
var tls_options := TLSOptions.client()


## Milliseconds on a clock that never goes back.
func now() -> float:
	return Time.get_ticks_usec() / 1000.0


## A number from 0 to 1, which spreads out retries. It leaves the game's own random sequence alone.
func random() -> float:
	return Crypto.new().generate_random_bytes(1)[0] / 255.0


## Starts to open a WebSocket.
func open_socket(url: String) -> TickshardSocket:
	if OS.has_feature("web"):
		return BrowserSocket.new(url)
	return StreamSocket.new(url, tls_options)


## Makes an HTTP request, also to a WebSocket's address. It gives [code]{status, body}[/code]: the status is 0 if no
## answer comes, and the body is the text.
func request(method: HTTPClient.Method, url: String, token := "", json := "") -> Dictionary:
	var tree: SceneTree = Engine.get_main_loop()
	var http := HTTPRequest.new()
	http.process_mode = Node.PROCESS_MODE_ALWAYS
	http.timeout = HTTP_TIMEOUT_SECONDS
	http.body_size_limit = MAX_ANSWER_BYTES
	# In a web export the browser has decompressed an answer already.
	http.accept_gzip = false
	http.set_tls_options(tls_options)
	# The root takes no children while a scene is entering the tree, which is when _ready runs.
	tree.root.add_child.call_deferred(http, false, Node.INTERNAL_MODE_BACK)
	await http.ready
	var headers := PackedStringArray(["Authorization: Bearer " + token] if token else [])
	if json:
		headers.append("Content-Type: application/json")
	var answer := {"status": 0, "body": ""}
	if http.request("http" + url.trim_prefix("ws"), headers, method, json) == OK:
		var completed: Array = await http.request_completed
		if completed[0] == HTTPRequest.RESULT_SUCCESS:
			answer = {"status": completed[1], "body": completed[3].get_string_from_utf8()}
	http.queue_free()
	return answer


## Shows a mistake that has closed a client.
func report(message: String) -> void:
	push_error("tickshard: " + message)


## [method request] with JSON both ways. The body is empty unless the answer was an object.
func ask(method: HTTPClient.Method, url: String, token := "", body: Variant = null) -> Dictionary:
	var answer: Dictionary = await request(method, url, token, "" if body == null else Json.stringify(body))
	var parsed: Variant = Json.parse_object(answer.body)
	return {"status": answer.status, "body": {} if parsed == null else parsed}

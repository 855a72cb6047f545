class_name TickshardServer
extends TickshardClient
## One player's way to everything around a match. Await each method.
##
## Those that take a [TickshardRoom] seat the player in it, and give "" or the reason why not. The others give the
## server's answer, or [code]{error, message}[/code].

## The player is in a queue of this many. [param missing] are the party's members who have not queued yet.
signal waiting(count: int, missing: Array)

const Frames := preload("internal/frames.gd")
const Link := preload("internal/link.gd")
const Search := preload("internal/search.gd")

## With the waits between them, 9 to 18 s: longer than a deploy takes.
const ATTEMPTS := 8

## An address such as [code]https://play.example.com[/code].
@export var url := "":
	set(value):
		url = value
		_server = _socket_url(value.trim_suffix("/") + "/")

var _search: Search
## Changes at each [method cancel].
var _round := 0


func _notification(what: int) -> void:
	# A listener may end the search, which must outlive its own poll.
	var search := _search
	if search and what == NOTIFICATION_INTERNAL_PROCESS:
		search.poll()
	elif search and what == NOTIFICATION_PREDELETE:
		search.stop()


## Joins the fullest open room that has these options, or a new one.
func quick_join(room: TickshardRoom, game: String, options := {}) -> String:
	return await _take_seat(room, game, "quick-join", {"options": options} if options else {})


## Makes a room and joins it. Others can join with its [member TickshardRoom.code].
func create(room: TickshardRoom, game: String, options := {}, private := false) -> String:
	return await _take_seat(room, game, "rooms", {"private": private}.merged({"options": options} if options else {}))


## Joins the room with this code, as the player typed it.
func join_code(room: TickshardRoom, game: String, code: String) -> String:
	return await _take_seat(room, game, "join-code", {"code": code})


## Waits in a queue, and joins the match that it makes.
func queue(room: TickshardRoom, queue_name: String, options := {}, region := "") -> String:
	if not _has_address():
		return "bad_address"
	cancel()
	_search = Search.new(self, queue_name, options, region)
	_search.waiting.connect(waiting.emit)
	var found: Dictionary = await _search.ended
	_search = null
	if not is_instance_valid(room):
		return "cancelled"
	return found.error if found.has("error") else await join(room, found.game, found.room)


## Gives up finding a room. The call that was doing so gives "cancelled".
func cancel() -> void:
	_round += 1
	var search := _search
	if search:
		search.end({"error": "cancelled"})


## Joins or watches a room whose id is known.
func join(room: TickshardRoom, game: String, room_id: String, code := "") -> String:
	room.token = token
	room.platform = platform
	# The code is there by the time the room's first signals come.
	var joined := room._join("%srooms/%s/%s" % [_server, game.uri_encode(), room_id], code)
	return await joined.finished if joined else "bad_address"


## One page of a game's public rooms. The filter has the fields of the query, such as "open" and "options.map".
func list_rooms(game: String, filter := {}) -> Dictionary:
	var query := HTTPClient.new().query_string_from_dict(filter)
	return await _call(HTTPClient.METHOD_GET, "games/%s/rooms?%s" % [game.uri_encode(), query])


## Makes a party, and leaves any other. Its members are matched together once all of them queue.
func create_party() -> Dictionary:
	return await _call(HTTPClient.METHOD_POST, "parties", {})


func join_party(code: String) -> Dictionary:
	return await _call(HTTPClient.METHOD_POST, "parties/join", {"code": code})


## The party that this player is in, or the error "no_party".
func party() -> Dictionary:
	return await _call(HTTPClient.METHOD_GET, "parties/mine")


func leave_party() -> Dictionary:
	return await _call(HTTPClient.METHOD_DELETE, "parties/mine")


func profile() -> Dictionary:
	return await _call(HTTPClient.METHOD_GET, "players/me")


## Gives the profile.
func set_player_name(player_name: String) -> Dictionary:
	return await _call(HTTPClient.METHOD_PUT, "players/me/name", {"name": player_name})


func leaderboard(stat: String, limit := 10, offset := 0) -> Dictionary:
	return await _call(HTTPClient.METHOD_GET, "leaderboards/%s?limit=%d&offset=%d" % [stat.uri_encode(), limit, offset])


func _has_address() -> bool:
	if not _server:
		platform.report("the server's url must start with https:// or http://")
	return _server != ""


func _take_seat(room: TickshardRoom, game: String, way: String, body: Dictionary) -> String:
	cancel()
	var this_round := _round
	var seat := await _call(HTTPClient.METHOD_POST, "games/%s/%s" % [game.uri_encode(), way], body)
	if this_round != _round or not is_instance_valid(room):
		return "cancelled"
	if not Frames.fits(seat, {"room": TYPE_STRING, "code": TYPE_STRING}):
		return str(seat.get("error", "unavailable"))
	return await join(room, game, seat.room, seat.code)


## Calls the players' HTTP API, and tries again while the server is away.
func _call(method: HTTPClient.Method, path: String, body: Variant = null) -> Dictionary:
	if not _has_address():
		return {"error": "bad_address", "message": "the server's url is not set"}
	var failure := {}
	var was_token_refused := false
	for failures in ATTEMPTS:
		if failures > 0:
			var seconds := Link.retry_delay_ms(failures - 1, platform) / 1000
			await Engine.get_main_loop().create_timer(seconds, true, false, true).timeout
		failure = await _get_token("", failures > 0)
		if failure.has("token"):
			var answer := await platform.ask(method, _server + "api/" + path, failure.token, body)
			if answer.status >= 200 and answer.status < 300:
				return answer.body
			failure = _failure_of(answer.status, answer.body)
			if answer.status == 401:
				# The token gets one chance to be renewed.
				failure.lasting = was_token_refused
				was_token_refused = true
		if failure.lasting:
			break
	return {"error": failure.error, "message": failure.message}


## Only the server's own words count: a proxy may answer anything for as long as a deploy takes.
func _failure_of(status: int, body: Dictionary) -> Dictionary:
	if body.get("error") is String:
		return {"error": body.error, "message": str(body.get("message", "refused")), "lasting": status < 500}
	var error := "rate_limited" if status == 429 else "unavailable"
	return {"error": error, "message": "the answer was HTTP %d" % status, "lasting": status == 429}

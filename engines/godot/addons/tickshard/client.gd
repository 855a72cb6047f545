@abstract class_name TickshardClient
extends Node
## What the nodes that talk to a tickshard server have in common.

const Json := preload("internal/json.gd")

# The addon has no static variables: with one, Godot 4.6 reports leaks at the exit of a game that extends a node.
const ADDRESS_FORM := r"^(?:ws|http)(s?://(?:\[.+?\]|[\w.-]+)(?::\d+)?(?:/[^\s?#]*)?)$"

## Milliseconds between pings.
@export var ping_interval_ms := 25000
## How long the server may stay silent when an answer is due.
@export var timeout_ms := 10000

## Who plays: a [TickshardGuest], a join token, or a Callable that takes the room id and gives a join token. A Callable
## may await, is asked before every attempt, and gives "" if it fails.
var token: Variant = TickshardGuest.new("user://tickshard_guest.json")
## The clock, sockets and HTTP to use.
var platform := TickshardPlatform.new()

## The WebSocket address that `api/`, `queues/` and `rooms/` are under.
var _server := ""


# Unlike `_ready` and `_process`, notifications still come when a game's script extends the node.
func _notification(what: int) -> void:
	if what == NOTIFICATION_ENTER_TREE:
		# A paused game keeps its connection.
		process_mode = Node.PROCESS_MODE_ALWAYS
		set_process_internal(true)


## The WebSocket address that an http, https, ws or wss one stands for, or "" if it is none of those.
static func _socket_url(address: String) -> String:
	var found := RegEx.create_from_string(ADDRESS_FORM).search(address)
	return "ws" + found.get_string(1) if found else ""


## Gives `{token}`, or `{error, message, lasting}`. With [param in_doubt], the token may be why the last attempt failed.
func _get_token(room_id: String, in_doubt: bool) -> Dictionary:
	if token is TickshardGuest:
		return await token.get_token(_server, platform, in_doubt)
	var given: Variant = token
	if token is Callable:
		given = await token.call(room_id)
	if given is String and (given or token is String):
		return {"token": given}
	return {"error": "token_failed", "message": "the token function gave no token", "lasting": false}

class_name TickshardGuest
extends RefCounted
## A player with no account, whose token comes from the server and is renewed there.

signal _fetched

const Frames := preload("internal/frames.gd")
const Json := preload("internal/json.gd")

## A token is renewed at least this often, so that a guest lasts from their last visit, whatever the device's date.
const RENEW_AFTER_MS := 24 * 3600 * 1000
const PASS := {"token": TYPE_STRING, "renewAt": TYPE_INT}

var _path: String
## `{token, renewAt, receivedAt}` by the server's address.
var _passes := {}
var _is_fetching := false


## A guest with a [param path] is kept in that file, and so is the same player at the next launch.
func _init(path := "") -> void:
	_path = path


## Gives [code]{token}[/code], or [code]{error, message, lasting}[/code]. The addon's nodes call it.
func get_token(server: String, platform: TickshardPlatform, in_doubt: bool) -> Dictionary:
	# Two nodes that ask at once must not make two guests.
	while _is_fetching:
		await _fetched
	var old := _saved_pass(server)
	if old and not in_doubt and _unix_ms() < old.renewAt and absi(_unix_ms() - old.receivedAt) < RENEW_AFTER_MS:
		return old
	_is_fetching = true
	var fetched := await _fetch(server + "api/accounts/guest", platform, old)
	var latest := _saved_pass(server)
	if latest and latest != old:
		# Another object for the file was quicker, and both must be the same player.
		fetched = latest
	elif fetched.has("token"):
		_passes[server] = fetched
		if _path and not _save():
			platform.report("the guest could not be saved in " + _path)
	_is_fetching = false
	_fetched.emit()
	return fetched


func _fetch(endpoint: String, platform: TickshardPlatform, old: Dictionary) -> Dictionary:
	var answer := await platform.ask(HTTPClient.METHOD_POST, endpoint, "", {"token": old.token} if old else {})
	if Frames.fits(answer.body, PASS):
		return {"token": answer.body.token, "renewAt": answer.body.renewAt, "receivedAt": _unix_ms()}
	var error := str(answer.body.get("error"))
	if old and answer.status == 400 and error == "invalid_token":
		return await _fetch(endpoint, platform, {})
	if old:
		# An outage, a rate limit or a proxy's refusal must not cost players their identity.
		return old
	if error == "not_enabled":
		return {"error": "guests_off", "message": str(answer.body.get("message")), "lasting": true}
	var problem := "%s gave no guest token, but HTTP %d" % [endpoint, answer.status]
	return {
		"error": error if error == "bad_address" else "token_failed",
		"message": problem,
		"lasting": error == "bad_address"
	}


## Empty if there is none. The file is read each time, since each node may have its own object for it.
func _saved_pass(server: String) -> Dictionary:
	var saved: Variant = Json.parse_object(FileAccess.get_file_as_string(_path) if _path else "")
	if saved != null:
		_passes.merge(saved, true)
	return _passes[server] if Frames.fits(_passes.get(server), PASS.merged({"receivedAt": TYPE_INT})) else {}


## A crash while writing leaves the old file whole.
func _save() -> bool:
	var file := FileAccess.open(_path + ".new", FileAccess.WRITE)
	if not file or not file.store_string(Json.stringify(_passes)):
		return false
	file.close()
	return DirAccess.rename_absolute(_path + ".new", _path) == OK


func _unix_ms() -> int:
	return int(Time.get_unix_time_from_system() * 1000)

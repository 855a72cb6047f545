extends SceneTree
## Prints whether Godot forgets a host's address by itself, and after a stream has given up on it.

const Stream := preload("../addons/tickshard/internal/stream.gd")

const HOST := "localhost"
## A new lookup may be done before it is looked at, and then passes for a remembered one. So one try is not enough.
const TRIES := 1000


func _initialize() -> void:
	print("forgotten by itself: ", _is_forgotten_after(func() -> void: pass))
	# The stream is never read, so it connects to nothing.
	print("forgotten after giving up: ", _is_forgotten_after(func() -> void: Stream.new(HOST, 0, null).close()))
	quit()


## Godot answers at once for an address that it remembers.
func _is_forgotten_after(action: Callable) -> bool:
	for i in TRIES:
		IP.resolve_hostname(HOST)
		action.call()
		var lookup := IP.resolve_hostname_queue_item(HOST)
		var is_new := IP.get_resolve_item_status(lookup) == IP.RESOLVER_STATUS_WAITING
		IP.erase_resolve_item(lookup)
		if is_new:
			return true
	return false

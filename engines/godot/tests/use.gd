extends SceneTree
## Runs the script that is named first after `--` as a scene. It holds the right arrow key, clicks once the player
## is in a room, and prints where the scene's node is.

var _node: Node
var _has_clicked := false


func _initialize() -> void:
	_node = load(OS.get_cmdline_user_args()[0]).new()
	root.add_child(_node)
	Input.action_press("ui_right")


func _process(_delta: float) -> bool:
	if "room" in _node and _node.room.state and not _has_clicked:
		_has_clicked = true
		var click := InputEventMouseButton.new()
		click.pressed = true
		click.button_index = MOUSE_BUTTON_LEFT
		click.position = Vector2(230, 160)
		root.push_input(click, true)
	if _node is Node2D and _node.position.x != 0:
		print("at %.2f" % _node.position.x)
	return false

extends Node2D
## The stock arena: click, and your dot walks there.

var room := TickshardRoom.new()
var dots := TickshardInterpolator.new(room, ["x", "y"])


func _ready() -> void:
	add_child(room)
	room.state_changed.connect(func(view: Dictionary) -> void: dots.update(view.dots))
	var url := "ws://127.0.0.1:3536/rooms/arena/lobby"
	for argument in OS.get_cmdline_user_args():
		if argument == "--new-guest":
			room.token = TickshardGuest.new()
		elif "://" in argument:
			url = argument
	room.join(url)


func _unhandled_input(event: InputEvent) -> void:
	if event is InputEventMouseButton and event.pressed:
		var reason := await room.send({"type": "move", "x": event.position.x, "y": event.position.y})
		if reason:
			print("The move failed: ", reason)


func _process(_delta: float) -> void:
	queue_redraw()


func _draw() -> void:
	if room.status != TickshardRoom.Status.OPEN:
		draw_string(ThemeDB.fallback_font, Vector2(10, 25), TickshardRoom.Status.keys()[room.status].capitalize())
	if room.state:
		for id: String in room.state.dots:
			draw_circle(dots.position_at(id), 10, Color.GOLD if id == room.you else Color.SKY_BLUE)

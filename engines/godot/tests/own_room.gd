extends TickshardRoom
## A game may extend the node, and knows nothing of what it needs in each frame.


func _process(_delta: float) -> void:
	pass

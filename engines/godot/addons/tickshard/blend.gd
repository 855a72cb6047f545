@abstract class_name TickshardBlend
extends RefCounted
## Which numbers are drawn between two ticks, and how. Set these before the first view.

## The numbers that move smoothly.
var fields := PackedStringArray(["x", "y"])
## Those of the fields that are in radians, and turn the short way.
var angles := PackedStringArray()
## A longer step is a teleport, and is not blended.
var snap_distance := INF


## The fields of a dictionary, with NAN for one that is no number.
func _numbers(values: Dictionary) -> PackedFloat64Array:
	var numbers := PackedFloat64Array()
	for field in fields:
		var value: Variant = values.get(field)
		numbers.append(value if value is float or value is int else NAN)
	return numbers


## The step in each field. It is 0 where there is no number to start from or to end at.
func _difference(from: PackedFloat64Array, to: PackedFloat64Array) -> PackedFloat64Array:
	var steps := PackedFloat64Array()
	for i in to.size():
		var step := to[i] - from[i] if i < from.size() else NAN
		if fields[i] in angles:
			step -= TAU * floorf(step / TAU + 0.5)
		steps.append(0.0 if is_nan(step) else step)
	return steps


func _moved(from: PackedFloat64Array, steps: PackedFloat64Array, share: float) -> PackedFloat64Array:
	var values := from.duplicate()
	for i in values.size():
		values[i] += steps[i] * share
	return values


func _is_teleport(steps: PackedFloat64Array) -> bool:
	var squares := 0.0
	for i in steps.size():
		squares += 0.0 if fields[i] in angles else steps[i] * steps[i]
	return sqrt(squares) > snap_distance


## The numbers by field, without those that are not finite.
func _named(numbers: PackedFloat64Array) -> Dictionary:
	var values := {}
	for i in numbers.size():
		if is_finite(numbers[i]):
			values[fields[i]] = numbers[i]
	return values

## The player's own time, in ticks. The input stamped N is due when it reaches N. It never goes back.

## The clock runs this much faster or slower while it is off its schedule.
const SLEW := 0.2
## Further behind its schedule than this, the clock jumps. Further ahead, it waits.
const FAR_MS := 250.0

## The schedule that the room has asked for, as `{tick, due_at}`; empty until it has.
var pace := {}

var _tick := 0.0
var _now := 0.0


func start(tick: float, now: float) -> void:
	_tick = tick
	_now = now


## Gives the tick, with a fraction. [param estimate] is the tick to aim at while there is no pace.
func advance(now: float, tick_ms: float, estimate: float) -> float:
	var wanted: float = pace.tick + (now - pace.due_at) / tick_ms if pace else estimate
	var elapsed := (now - _now) / tick_ms
	var gap := wanted - (_tick + elapsed)
	var far := FAR_MS / tick_ms
	if gap > far:
		_tick = wanted
	elif gap < -far:
		_tick = maxf(_tick, wanted + far)
	else:
		_tick += elapsed + clampf(gap, -elapsed * SLEW, elapsed * SLEW)
	_now = now
	return _tick

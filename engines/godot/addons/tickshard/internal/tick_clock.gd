## Estimates the room's tick. A reading can arrive late but never early, so the earliest of the last few is the best.

## At one every 5 s, a lasting change of latency is followed within 20 s.
const READINGS_KEPT := 4
## Readings that arrive this close together, as after a pause, count as one.
const BURST_MS := 1000.0

## When tick 0 would have arrived, by each recent reading of this epoch.
var _tick_zero_at: Array[float] = []
var _last_reading_at := 0.0
var _stopped_at := NAN
var _epoch := -1


## Says whether the clock has stopped or started afresh.
func read(frame: Dictionary, tick_rate: float, now: float) -> bool:
	var is_stopped := not frame.has("ms") or tick_rate == 0
	var has_restarted: bool = is_stopped or frame.get("epoch", 0) != _epoch or _tick_zero_at.is_empty()
	if has_restarted:
		_tick_zero_at.clear()
	_stopped_at = frame.tick if is_stopped else NAN
	_epoch = frame.get("epoch", 0)
	if is_stopped:
		return true
	if _tick_zero_at.is_empty() or now - _last_reading_at >= BURST_MS:
		_tick_zero_at.append(INF)
		_tick_zero_at = _tick_zero_at.slice(-READINGS_KEPT)
		_last_reading_at = now
	reached(frame.tick + frame.ms * tick_rate / 1000, tick_rate, now)
	return has_restarted


## Carries on from the present tick at another rate, until the next reading.
func change_rate(old_rate: float, tick_rate: float, now: float) -> void:
	if _tick_zero_at:
		_epoch = -1
		read({"tick": tick_at(now, old_rate, 0), "ms": 0}, tick_rate, now)
		_epoch = -1


## The room is at this tick or past it. Views say so, and mend a late reading before the next one comes.
func reached(tick: float, tick_rate: float, now: float) -> void:
	if _tick_zero_at:
		_tick_zero_at[-1] = minf(_tick_zero_at[-1], now - tick * 1000 / tick_rate)


## NAN if there has been no reading.
func tick_at(now: float, tick_rate: float, rtt: float) -> float:
	if _tick_zero_at.is_empty():
		return _stopped_at
	return (now - _tick_zero_at.min() + rtt / 2) * tick_rate / 1000

## How late a room's views arrive, and how much that varies, in milliseconds.

## A view this much later or earlier than usual says nothing about jitter.
const OUTLIER_MS := 500.0
## Views that stay that late for this long show a lasting change.
const LASTING_MS := 500.0

var mean := 0.0
var jitter := 0.0

var _is_measured := false
## When the present run of very late views began.
var _late_since := INF


func add(sample: float, now: float) -> void:
	var deviation := sample - mean
	if _is_measured and deviation > OUTLIER_MS:
		_late_since = minf(_late_since, now)
		# The views that waited during a pause arrive all at once, and so are left out.
		if now - _late_since < LASTING_MS:
			return
	_late_since = INF
	if _is_measured and absf(deviation) <= OUTLIER_MS:
		jitter += (absf(deviation) - jitter) / 4
		mean += deviation / 8
	else:
		_is_measured = true
		mean = sample

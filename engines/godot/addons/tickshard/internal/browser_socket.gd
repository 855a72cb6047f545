extends TickshardSocket
## Godot's own WebSocket, which in a web export is the browser's.

## A message must fit here whole, and what arrives between two drawn frames must too.
const BUFFER_BYTES := 8 << 20
const MAX_UNREAD := 16384

var _peer := WebSocketPeer.new()


func _init(url: String) -> void:
	_peer.inbound_buffer_size = BUFFER_BYTES
	_peer.outbound_buffer_size = BUFFER_BYTES
	_peer.max_queued_packets = MAX_UNREAD
	_peer.connect_to_url(url)


func receive() -> Variant:
	if _peer.get_available_packet_count() == 0:
		_peer.poll()
	var state := _peer.get_ready_state()
	var has_packet := _peer.get_available_packet_count() > 0
	if state == WebSocketPeer.STATE_CLOSED:
		close_code = _peer.get_close_code() if _peer.get_close_code() > 0 else ABNORMAL
		close_reason = _peer.get_close_reason()
	# A connection can open and close between two polls.
	has_opened = has_opened or has_packet or state == WebSocketPeer.STATE_OPEN or close_code not in [0, ABNORMAL]
	if not has_packet:
		return null
	var packet := _peer.get_packet()
	if _peer.was_string_packet():
		return packet.get_string_from_utf8()
	return packet


func send(message: Variant) -> void:
	if _peer.get_ready_state() != WebSocketPeer.STATE_OPEN:
		return
	# Later commands must not go on without one that did not fit.
	if (_peer.send_text(message) if message is String else _peer.send(message)) != OK:
		_peer.close(-1)


func close() -> void:
	_peer.close()

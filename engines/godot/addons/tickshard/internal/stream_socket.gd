extends TickshardSocket
## A WebSocket client (RFC 6455) for native builds. There, WebSocketPeer discards the messages that arrive in the same
## poll as a close, such as a queue's match or the ack before a handover.

enum Opcode { CONTINUATION = 0, TEXT = 1, BINARY = 2, CLOSE = 8, PING = 9, PONG = 10 }

const Stream := preload("stream.gd")

const FINAL := 0x80
const MASKED := 0x80
const ACCEPT_SUFFIX := "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
const NO_CODE_GIVEN := 1005
const MAX_HEADER_BYTES := 16384
const MAX_MESSAGE_BYTES := 64 << 20
const URL_PARTS := "^ws(s?)://((\\[.+?\\]|[^:/]+)(?::(\\d+))?)(/.*)$"

var _stream: Stream
var _crypto := Crypto.new()
var _key := Marshalls.raw_to_base64(_crypto.generate_random_bytes(16))
## What has arrived. The bytes before `_at` have been read.
var _unread := PackedByteArray()
var _at := 0
var _message := PackedByteArray()
var _is_text := false


func _init(url: String, tls_options: TLSOptions) -> void:
	var parts := RegEx.create_from_string(URL_PARTS).search(url).strings
	var port := int(parts[4]) if parts[4] else 443 if parts[1] else 80
	_stream = Stream.new(parts[3].lstrip("[").rstrip("]"), port, tls_options if parts[1] else null)
	var head := "GET %s HTTP/1.1\r\nHost: %s\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n" % [parts[5], parts[2]]
	_stream.write((head + "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: %s\r\n\r\n" % _key).to_utf8_buffer())


func receive() -> Variant:
	while close_code == 0:
		var start := _at
		var message: Variant = _read_frame() if has_opened else _read_handshake()
		if message != null:
			return message
		if _at == start and not _read_more():
			break
	return null


func send(message: Variant) -> void:
	if message is String:
		_write(Opcode.TEXT, message.to_utf8_buffer())
	else:
		_write(Opcode.BINARY, message)


func close() -> void:
	if has_opened:
		_write(Opcode.CLOSE, PackedByteArray([1000 >> 8, 1000 & 0xff]))
	_stream.close()


func _read_more() -> bool:
	var bytes := _stream.read()
	if bytes:
		if _at > 0:
			_unread = _unread.slice(_at)
			_at = 0
		_unread.append_array(bytes)
	elif _stream.failed and close_code == 0:
		close_code = ABNORMAL
	return not bytes.is_empty()


func _read_handshake() -> Variant:
	var text := _unread.get_string_from_ascii()
	var end := text.find("\r\n\r\n")
	if end >= 0 or _unread.size() > MAX_HEADER_BYTES:
		var accept := Marshalls.raw_to_base64((_key + ACCEPT_SUFFIX).sha1_buffer())
		has_opened = end >= 0 and text.begins_with("HTTP/1.1 101") and accept in text.left(end)
		close_code = 0 if has_opened else ABNORMAL
		_at = end + 4
	return null


## Reads a frame if all of it is here, and gives the message if that is then whole.
func _read_frame() -> Variant:
	if _unread.size() < _at + 2:
		return null
	var head := _unread[_at]
	var length := _unread[_at + 1]
	var start := _at + 2 + (8 if length == 127 else 2 if length == 126 else 0)
	if _unread.size() < start:
		return null
	if start > _at + 2:
		length = 0
		for i in range(_at + 2, start):
			length = length << 8 | _unread[i]
	if _unread[_at + 1] & MASKED or length < 0 or length > MAX_MESSAGE_BYTES - _message.size():
		close_code = ABNORMAL
	if close_code != 0 or _unread.size() < start + length:
		return null
	_at = start + length
	return _handle(head & ~FINAL, head & FINAL != 0, _unread.slice(start, _at))


func _handle(opcode: int, is_final: bool, payload: PackedByteArray) -> Variant:
	match opcode:
		Opcode.TEXT, Opcode.BINARY:
			_message = payload
			_is_text = opcode == Opcode.TEXT
		Opcode.CONTINUATION:
			_message.append_array(payload)
		Opcode.CLOSE:
			close_code = maxi(1, payload[0] << 8 | payload[1]) if payload.size() >= 2 else NO_CODE_GIVEN
			close_reason = payload.slice(2).get_string_from_utf8()
		Opcode.PING:
			_write(Opcode.PONG, payload)
		Opcode.PONG:
			pass
		_:
			close_code = ABNORMAL
	if opcode > Opcode.BINARY or not is_final:
		return null
	var whole := _message
	_message = PackedByteArray()
	if _is_text:
		return whole.get_string_from_utf8()
	return whole


func _write(opcode: Opcode, payload: PackedByteArray) -> void:
	var length := payload.size()
	var length_bytes := 0 if length < 126 else 2 if length < 1 << 16 else 8
	var frame := PackedByteArray(
		[FINAL | opcode, MASKED | (length if length < 126 else 126 if length_bytes == 2 else 127)]
	)
	for i in range(length_bytes - 1, -1, -1):
		frame.append(length >> (8 * i) & 0xff)
	var mask := _crypto.generate_random_bytes(4)
	frame.append_array(mask)
	for i in length:
		frame.append(payload[i] ^ mask[i & 3])
	_stream.write(frame)

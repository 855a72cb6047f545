## A TCP or TLS connection that never blocks: it looks up the host, and tries each of its addresses.

## An address that has not answered by then gives way to the next, as on a network with broken IPv6.
const NEXT_ADDRESS_MS := 2000
const MAX_READ_BYTES := 1 << 18

var failed := false

var _host: String
var _port: int
var _tls_options: TLSOptions
var _lookup := IP.RESOLVER_INVALID_ID
var _addresses: Array = []
var _tried_at := 0
var _tcp := StreamPeerTCP.new()
## The TCP stream, or TLS on top of it, once TCP has connected.
var _peer: StreamPeer
## TLS must be offered the same bytes again after a write that it could not finish, so pieces are never joined.
var _unsent: Array[PackedByteArray] = []


## With no [param tls_options] the connection is plain.
func _init(host: String, port: int, tls_options: TLSOptions) -> void:
	_host = host
	_port = port
	_tls_options = tls_options
	if host.is_valid_ip_address():
		_addresses = [host]
	else:
		_lookup = IP.resolve_hostname_queue_item(host)


## Makes progress, and gives the bytes that have arrived.
func read() -> PackedByteArray:
	if not _peer and not failed:
		_connect()
	write(PackedByteArray())
	if not _is_ready():
		return PackedByteArray()
	var count := mini(_peer.get_available_bytes(), MAX_READ_BYTES)
	return _peer.get_partial_data(count)[1] if count > 0 else PackedByteArray()


func write(bytes: PackedByteArray) -> void:
	if bytes:
		_unsent.append(bytes)
	while _unsent and _is_ready():
		var sent: int = _peer.put_partial_data(_unsent[0])[1]
		if sent == 0:
			return
		_unsent[0] = _unsent[0].slice(sent)
		if _unsent[0].is_empty():
			_unsent.pop_front()


func close() -> void:
	if not _peer:
		# Godot remembers addresses for ever, and the server may have moved.
		IP.clear_cache(_host)
	failed = true
	_end_lookup()
	if _peer is StreamPeerTLS:
		_peer.disconnect_from_stream()
	_tcp.disconnect_from_host()


func _is_ready() -> bool:
	if not _peer or failed:
		return false
	if _peer is StreamPeerTLS:
		if _peer.get_status() in [StreamPeerTLS.STATUS_HANDSHAKING, StreamPeerTLS.STATUS_CONNECTED]:
			_peer.poll()
		failed = _peer.get_status() not in [StreamPeerTLS.STATUS_HANDSHAKING, StreamPeerTLS.STATUS_CONNECTED]
		return _peer.get_status() == StreamPeerTLS.STATUS_CONNECTED
	_tcp.poll()
	failed = _tcp.get_status() != StreamPeerTCP.STATUS_CONNECTED
	return not failed


func _connect() -> void:
	if _lookup != IP.RESOLVER_INVALID_ID:
		if IP.get_resolve_item_status(_lookup) == IP.RESOLVER_STATUS_WAITING:
			return
		_addresses = IP.get_resolve_item_addresses(_lookup)
		_end_lookup()
	_tcp.poll()
	var is_trying := _tcp.get_status() == StreamPeerTCP.STATUS_CONNECTING
	if _tcp.get_status() == StreamPeerTCP.STATUS_CONNECTED:
		_tcp.set_no_delay(true)
		_peer = _tcp
		if _tls_options:
			_peer = StreamPeerTLS.new()
			failed = _peer.connect_to_stream(_tcp, _host, _tls_options) != OK
	elif _addresses and (not is_trying or Time.get_ticks_msec() - _tried_at > NEXT_ADDRESS_MS):
		_tried_at = Time.get_ticks_msec()
		_tcp.disconnect_from_host()
		_tcp.connect_to_host(_addresses.pop_front(), _port)
	elif not is_trying:
		close()


func _end_lookup() -> void:
	if _lookup != IP.RESOLVER_INVALID_ID:
		IP.erase_resolve_item(_lookup)
	_lookup = IP.RESOLVER_INVALID_ID

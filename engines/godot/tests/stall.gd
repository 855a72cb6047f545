extends SceneTree
## Writes numbered lines over TLS until the far end, which does not read, holds them up, and then some more.
## The loopback port and the certificate's file are named after `--`.

const Stream := preload("../addons/tickshard/internal/stream.gd")

const LINES_AFTER_STALL := 100

var _stream: Stream
var _count := 0


func _initialize() -> void:
	var certificate := X509Certificate.new()
	certificate.load(OS.get_cmdline_user_args()[1])
	_stream = Stream.new("127.0.0.1", int(OS.get_cmdline_user_args()[0]), TLSOptions.client(certificate))


func _process(_delta: float) -> bool:
	# The far end speaks once, when the handshake is done.
	if _stream.read():
		while not _stream._unsent:
			_write_line()
		for i in LINES_AFTER_STALL:
			_write_line()
		_stream.write("end\n".to_ascii_buffer())
		print("wrote %d lines" % _count)
	return _stream.failed


func _write_line() -> void:
	_stream.write((str(_count).lpad(1000) + "\n").to_ascii_buffer())
	_count += 1

@abstract class_name TickshardSocket
extends RefCounted
## A WebSocket that is polled. No method may block.

## The code of an ending that no close frame explains.
const ABNORMAL := 1006

## Whether the handshake has been done. It stays true after the close.
var has_opened := false
## 0 until the connection or the attempt is over. It is looked at once [method receive] has no more messages.
var close_code := 0
var close_reason := ""

## The next message: a String for text, a PackedByteArray, or null if there is none yet.
@abstract func receive() -> Variant

## Queues a String as text, or a PackedByteArray as binary.
@abstract func send(message: Variant) -> void

## Ends the connection without waiting for the other side.
@abstract func close() -> void

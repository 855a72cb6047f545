use std::cell::RefCell;

use tickshard::internals::net::{Decoded, Decoder, Incoming, Inflater, Request, Upgrade, Violation};

const MAX_MESSAGE_BYTES: usize = 300;
const MAX_SKIPPED_BYTES: usize = 2_000;

type Messages = Vec<(Decoded, Vec<u8>)>;

thread_local! {
    // A core has one for all its connections, so bad input must leave nothing behind in it.
    static INFLATER: RefCell<Inflater> = RefCell::default();
}

/// A byte of options, then a connection's bytes. They decode the same however they are split.
pub fn frames(input: &[u8]) {
    let Some((&options, bytes)) = input.split_first() else { return };
    let (deflate, piece_bytes) = (options & 1 == 1, usize::from(options >> 1) + 1);
    assert_eq!(decode(deflate, bytes, piece_bytes), decode(deflate, bytes, usize::MAX));
}

fn decode(deflate: bool, bytes: &[u8], piece_bytes: usize) -> Result<Messages, (usize, Violation)> {
    let mut decoder = Decoder::new(deflate, MAX_MESSAGE_BYTES, MAX_SKIPPED_BYTES);
    let (mut messages, mut unread, mut payload) = (Vec::new(), Vec::new(), Vec::new());
    for piece in bytes.chunks(piece_bytes) {
        unread.extend_from_slice(piece);
        let mut rest = &unread[..];
        while let Some(decoded) = INFLATER
            .with_borrow_mut(|inflater| decoder.decode(&mut rest, &mut payload, inflater))
            .map_err(|violation| (messages.len(), violation))?
        {
            assert!(payload.len() <= MAX_MESSAGE_BYTES);
            assert!(decoded != Decoded::Incoming(Incoming::Text) || str::from_utf8(&payload).is_ok());
            messages.push((decoded, payload.clone()));
        }
        assert!(rest.len() < 14 + 125, "more than a header and a control frame is left unread");
        unread = rest.to_vec();
    }
    Ok(messages)
}

/// A request ends where the parser says, and puts no line of its own into the answer to an upgrade.
pub fn http(input: &[u8]) {
    let Ok(Some((request, length))) = Request::parse(input) else { return };
    assert!(matches!(Request::parse(&input[..length]), Ok(Some((again, _))) if again == request));
    assert!(matches!(Request::parse(&input[..length - 1]), Ok(None)));

    let terms = Upgrade {
        deflate: true,
        max_message_bytes: MAX_MESSAGE_BYTES,
        max_skipped_bytes: MAX_SKIPPED_BYTES,
        send_buffer_bytes: None,
        headers: Vec::new(),
    };
    let Ok((answer, _)) = terms.answer(&request) else { return };
    assert!(request.is_upgrade());
    let answer = String::from_utf8(answer).unwrap();
    for line in answer.strip_suffix("\r\n\r\n").unwrap().lines().skip(1) {
        let (name, _) = line.split_once(": ").unwrap();
        assert!(["connection", "upgrade", "sec-websocket-accept", "sec-websocket-extensions"].contains(&name));
    }
}

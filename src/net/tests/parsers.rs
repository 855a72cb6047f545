use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::net::deflate::negotiate;

const LIMIT: usize = 300;

type Outcome = Result<(Decoded, Vec<u8>), Violation>;

/// Decodes `bytes` as they would come in pieces of these lengths, up to the first violation.
fn decode_in_pieces(mut decoder: Decoder, mut bytes: &[u8], lengths: &[usize]) -> Vec<Outcome> {
    let (mut outcomes, mut unread, mut payload) = (Vec::new(), Vec::new(), Vec::new());
    let (mut inflater, mut lengths) = (Inflater::default(), lengths.iter().cycle());
    while !bytes.is_empty() {
        unread.extend_from_slice(bytes.split_off(..bytes.len().min(*lengths.next().unwrap())).unwrap());
        let mut input = &unread[..];
        while let Some(decoded) = decoder.decode(&mut input, &mut payload, &mut inflater).transpose() {
            assert!(payload.capacity() <= 4 * LIMIT, "memory is bounded by the limit");
            outcomes.push(decoded.map(|decoded| (decoded, payload.clone())));
            if decoded.is_err() {
                return outcomes;
            }
        }
        unread = input.to_vec();
    }
    outcomes
}

fn decoder() -> Decoder {
    Decoder::new(true, LIMIT, 100_000)
}

fn decode(bytes: &[u8]) -> Vec<Outcome> {
    decode_in_pieces(decoder(), bytes, &[usize::MAX])
}

fn got(incoming: Incoming, payload: &[u8]) -> Outcome {
    Ok((Decoded::Incoming(incoming), payload.to_vec()))
}

/// A message's frames, perhaps deflated, perhaps in fragments with pings between, and what they must decode to.
fn message() -> impl Strategy<Value = (Vec<u8>, Vec<Outcome>)> {
    let text = "\\PC{0,200}".prop_map(|text| (false, text.into_bytes()));
    let binary = prop_oneof![0..2 * LIMIT, LIMIT - 1..LIMIT + 2].prop_map(|len| (true, noise(len as u64, len)));
    let cuts = vec(any::<(prop::sample::Index, bool)>(), 0..4);
    (prop_oneof![text, binary], any::<bool>(), cuts).prop_map(|((binary, payload), deflated, cuts)| {
        let mut rest = if deflated { deflate(&payload) } else { payload.clone() };
        let mut first = if binary { BINARY } else { TEXT } | if deflated { DEFLATED } else { 0 };
        let (mut bytes, mut outcomes) = (Vec::new(), Vec::new());
        for (cut, ping) in cuts {
            let fragment: Vec<u8> = rest.drain(..cut.index(rest.len() + 1)).collect();
            bytes.extend(frame(std::mem::take(&mut first), &fragment));
            if ping {
                bytes.extend(frame(FIN | PING, b"between"));
                outcomes.push(got(Incoming::Ping, b"between"));
            }
        }
        bytes.extend(frame(FIN | first, &rest));
        outcomes.push(match binary {
            _ if payload.len() > LIMIT => got(Incoming::TooLarge { binary }, b""),
            true => got(Incoming::Binary, &payload),
            false => got(Incoming::Text, &payload),
        });
        (bytes, outcomes)
    })
}

fn damage(mut bytes: Vec<u8>, changes: &[(prop::sample::Index, u8)]) -> Vec<u8> {
    changes.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
    bytes
}

const CHUNKED: &str =
    "POST /a?b HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n3;x=y\r\n yo\r\n0\r\nT: 1\r\n\r\n";
const SIZED: &str = "POST /a?b HTTP/1.1\r\ncontent-length: 5\r\n\r\nhi yo";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn messages_survive_any_split(messages in vec(message(), 1..6), lengths in vec(1..200usize, 1..6)) {
        let (bytes, outcomes): (Vec<_>, Vec<_>) = messages.into_iter().unzip();
        prop_assert_eq!(decode_in_pieces(decoder(), &bytes.concat(), &lengths), outcomes.concat());
    }

    #[test]
    fn damaged_frames_decode_the_same_in_any_split(
        messages in vec(message(), 1..4),
        changes in vec(any::<(prop::sample::Index, u8)>(), 1..12),
        lengths in vec(1..20usize, 1..6),
    ) {
        let bytes = damage(messages.into_iter().flat_map(|(bytes, _)| bytes).collect(), &changes);
        prop_assert_eq!(decode_in_pieces(decoder(), &bytes, &lengths), decode(&bytes));
    }

    #[test]
    fn a_damaged_request_parses_the_same_however_much_follows(
        text in prop::sample::select(vec![HANDSHAKE, CHUNKED, SIZED]),
        changes in vec(any::<(prop::sample::Index, u8)>(), 0..3),
    ) {
        let bytes = damage(text.into(), &changes);
        let parse = |len| Request::parse(&bytes[..len]).map_err(|refusal| refusal.status()).transpose();
        let whole = parse(bytes.len());
        prop_assert!((0..=bytes.len()).find_map(parse) == whole);
        if let Some(Ok((request, _))) = whole {
            prop_assert!(terms().answer(&request).is_err() || request.is_upgrade());
        }
    }
}

#[test]
fn violations() {
    for (bytes, violation) in [
        (vec![FIN | TEXT, 1, b'a'], Violation::BadFrame),
        (frame(FIN | 3, b""), Violation::BadFrame),
        (frame(FIN | 11, b""), Violation::BadFrame),
        (frame(FIN | 0x20 | TEXT, b""), Violation::BadFrame),
        (frame(FIN | 0x10 | TEXT, b""), Violation::BadFrame),
        (frame(FIN, b"continues nothing"), Violation::BadFrame),
        ([frame(TEXT, b"a"), frame(FIN | TEXT, b"b")].concat(), Violation::BadFrame),
        ([frame(DEFLATED | TEXT, b""), frame(FIN | DEFLATED, b"")].concat(), Violation::BadFrame),
        (frame(PING, b""), Violation::BadFrame),
        (frame(FIN | PING, &[0; 126]), Violation::BadFrame),
        (frame(FIN | DEFLATED | PING, b""), Violation::BadFrame),
        (frame(FIN | CLOSE, &[3]), Violation::BadFrame),
        (frame(FIN | CLOSE, &close_payload(1005, "")), Violation::BadFrame),
        (frame(FIN | CLOSE, b"\x03\xe8\xff"), Violation::BadUtf8),
        (frame(FIN | TEXT, b"\xed\xa0\x80"), Violation::BadUtf8),
        (frame(FIN | DEFLATED | TEXT, &deflate(b"\xc3")), Violation::BadUtf8),
        (frame(FIN | DEFLATED | TEXT, b"\xff\xff"), Violation::BadDeflate),
        ([&[FIN | BINARY][..], &[0xff; 13]].concat(), Violation::TooLarge),
        ([frame(TEXT, &[0; 60_000]), frame(0, &[0; 40_001])].concat(), Violation::TooLarge),
    ] {
        assert_eq!(decode(&bytes), [Err(violation)], "{:x?}", &bytes[..bytes.len().min(16)]);
    }
    let unagreed = frame(FIN | DEFLATED | TEXT, &deflate(b"a"));
    assert_eq!(decode_in_pieces(Decoder::new(false, LIMIT, LIMIT), &unagreed, &[1]), [Err(Violation::BadFrame)]);
}

#[test]
fn a_deflate_bomb_is_inflated_only_to_the_limit() {
    let bomb = deflate(&[0; 20_000]);
    assert!(bomb.len() < LIMIT);
    let bytes = [frame(FIN | DEFLATED | BINARY, &bomb), frame(FIN | DEFLATED | TEXT, &deflate(b"next"))].concat();
    assert_eq!(decode(&bytes), [got(Incoming::TooLarge { binary: true }, b""), got(Incoming::Text, b"next")]);
}

#[test]
fn inflates_every_kind_of_block() {
    for payload in [
        &b"\xf2\x48\xcd\xc9\xc9\x07\x00"[..],
        b"\x00\x05\x00\xfa\xffHello\x00",
        b"\xf3\x48\xcd\xc9\xc9\x07\x00\x00",
        b"\x01\x02\x00\xfd\xffHe\x01\x03\x00\xfc\xffllo\x00",
    ] {
        assert_eq!(decode(&frame(FIN | DEFLATED | TEXT, payload)), [got(Incoming::Text, b"Hello")]);
    }
}

#[test]
fn accepts_only_deflate_offers_that_it_can_honour() {
    for (offer, accepted) in [
        ("permessage-deflate", true),
        ("permessage-deflate;client_max_window_bits=\"10\"; server_no_context_takeover", true),
        ("x-webkit-deflate-frame", false),
        ("permessage-deflate; server_max_window_bits=10", false),
        ("permessage-deflate; server_max_window_bits=10, permessage-deflate", true),
        ("permessage-deflate; client_max_window_bits=16", false),
        ("permessage-deflate; client_max_window_bits; client_max_window_bits", false),
        ("permessage-deflate; unknown", false),
    ] {
        assert_eq!(negotiate([offer].into_iter()).is_some(), accepted, "{offer}");
    }
    let answer = negotiate(["permessage-deflate; server_max_window_bits=15"].into_iter());
    assert!(answer.unwrap().ends_with("server_max_window_bits=15"));
}

#[test]
fn bodies_are_sized_or_chunked() {
    for text in [SIZED, CHUNKED] {
        let (request, len) = Request::parse(format!("{text}more").as_bytes()).unwrap().unwrap();
        assert_eq!((&request.body[..], len), (&b"hi yo"[..], text.len()));
    }
    for (rest, status) in [
        ("Content-Length: -1\r\n\r\n".to_owned(), 400),
        ("Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n".to_owned(), 400),
        ("Transfer-Encoding: gzip\r\n\r\n".to_owned(), 400),
        ("Transfer-Encoding: chunked\r\n\r\n1\r\nlong\r\n".to_owned(), 400),
        ("Transfer-Encoding: chunked\r\n\r\nffffffffffffffff\r\n".to_owned(), 413),
        (format!("Transfer-Encoding: chunked\r\n\r\n{}", "1\r\na\r\n".repeat(20_000)), 413),
        ("a: b\r\n".repeat(101), 431),
    ] {
        let refusal = Request::parse(format!("POST / HTTP/1.1\r\n{rest}").as_bytes()).err();
        assert_eq!(refusal.map(|refusal| refusal.status()), Some(status), "{rest:.60}");
    }
}

//! Messages on standard input and output.
//!
//! `lsp-server` stops reading at the first malformed message, so the frames are cut here.

use std::io::{self, BufRead, Read, Write};

use crossbeam_channel::Sender;
use lsp_server::{ErrorCode, Message, Notification, RequestId, Response};
use lsp_types::notification::ShowMessage;
use lsp_types::{MessageType, ShowMessageParams};

use super::Event;

const LENGTH: &str = "content-length:";
/// A longer message is no message. This is several times the largest file that tfmod reads.
const MAX_BYTES: u64 = 256 << 20;

pub(super) fn read_in_background(events: Sender<Event>) {
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Some(body) = read_frame(&mut input) {
            drop(events.send(serde_json::from_slice(&body).map_or(Event::Malformed, Event::Message)));
        }
        drop(events.send(Event::InputClosed));
    });
}

/// `None` at the end of the input. Whatever comes before a length is skipped, so the stream finds its step again.
fn read_frame(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        input.read_until(b'\n', &mut line).ok().filter(|count| *count > 0)?;
        let line = String::from_utf8_lossy(&line).to_lowercase();
        if let Some((_, number)) = line.rsplit_once(LENGTH) {
            length = number.trim().parse().ok().filter(|length| *length <= MAX_BYTES);
        } else if let Some(length) = length.filter(|_| line.trim().is_empty()) {
            let mut body = Vec::new();
            input.take(length).read_to_end(&mut body).ok()?;
            return Some(body);
        }
    }
}

/// A client that has gone away has closed the input too, which ends the server.
pub(super) fn send(message: impl Into<Message>) {
    drop(message.into().write(&mut io::stdout().lock()));
}

pub(super) fn notify<N: lsp_types::notification::Notification>(parameters: N::Params) {
    send(Notification::new(N::METHOD.to_owned(), parameters));
}

pub(super) fn show(typ: MessageType, message: &str) {
    notify::<ShowMessage>(ShowMessageParams { typ, message: format!("tfmod: {message}") });
}

pub(super) fn refuse(id: RequestId, code: ErrorCode, reason: &str) {
    send(Response::new_err(id, code as i32, reason.to_owned()));
}

/// The answer has a null for its id, which `Response` cannot hold.
pub(super) fn reject_malformed() {
    let error = serde_json::json!({ "code": ErrorCode::ParseError as i32, "message": "this is no JSON-RPC message" });
    let body = serde_json::json!({ "jsonrpc": "2.0", "id": null, "error": error }).to_string();
    let mut output = io::stdout().lock();
    drop(write!(output, "Content-Length: {}\r\n\r\n{body}", body.len()).and_then(|()| output.flush()));
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_frame_is_found_after_any_noise(noise in any::<Vec<u8>>(), body in any::<Vec<u8>>()) {
            let stream = [&noise, format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), &body].concat();
            prop_assert_eq!(super::read_frame(&mut stream.as_slice()), Some(body));
        }
    }
}

//! `tfmod server`: a language server over standard input and output. It has no rule of its own, and writes no file.

mod actions;
mod client;
mod diagnostics;
mod edits;
mod half_typed;
mod navigation;
mod positions;
mod project;
mod session;
mod transport;
mod uris;

use crossbeam_channel::{Receiver, Sender};
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self as notifications, Notification as _};
use lsp_types::request::{self as requests, Request as _};
use lsp_types::{InitializeParams, InitializeResult, ServerInfo};
use serde::de::DeserializeOwned;

use self::client::Client;
use self::session::Session;
use crate::report::Status;

/// What the server wakes up for.
enum Event {
    Message(Message),
    Malformed,
    /// Something has changed on disk. No paths stand for anything at all.
    Changed(Vec<std::path::PathBuf>),
    InputClosed,
}

/// Serves until the client says `exit`, or goes away.
pub(crate) fn serve() -> Status {
    let (sender, events) = crossbeam_channel::unbounded();
    transport::read_in_background(sender.clone());
    let Some(mut session) = initialize(&events, sender) else { return Status::Left };
    let mut is_shut_down = false;
    for event in &events {
        match event {
            Event::Message(Message::Notification(notification)) if notification.method == "exit" => break,
            Event::Message(Message::Request(request)) if is_shut_down => {
                transport::refuse(request.id, ErrorCode::InvalidRequest, "the server is shut down");
            }
            Event::Message(Message::Request(request)) if request.method == requests::Shutdown::METHOD => {
                is_shut_down = true;
                transport::send(Response::new_ok(request.id, ()));
            }
            Event::Message(Message::Request(request)) => answer(&mut session, request),
            Event::Message(Message::Notification(notification)) => take_note(&mut session, notification),
            Event::Message(Message::Response(_)) => {}
            Event::Malformed => transport::reject_malformed(),
            Event::Changed(paths) => session.changed_on_disk(&paths),
            Event::InputClosed => break,
        }
        // While the user types faster than the checks run, only the latest text is checked.
        while events.is_empty() && !is_shut_down && session.publish_next() {}
    }
    if is_shut_down { Status::Done } else { Status::Left }
}

fn initialize(events: &Receiver<Event>, sender: Sender<Event>) -> Option<Session> {
    for event in events {
        match event {
            Event::Message(Message::Request(request)) if request.method == requests::Initialize::METHOD => {
                let Ok(parameters) = serde_json::from_value::<InitializeParams>(request.params) else {
                    transport::refuse(request.id, ErrorCode::InvalidParams, "these are no parameters of `initialize`");
                    continue;
                };
                let client = Client::new(&parameters);
                let version = Some(env!("CARGO_PKG_VERSION").to_owned());
                let server_info = Some(ServerInfo { name: "tfmod".to_owned(), version });
                transport::send(Response::new_ok(
                    request.id,
                    InitializeResult { capabilities: client.offer(), server_info },
                ));
                return Some(Session::new(client, sender));
            }
            Event::Message(Message::Request(request)) => {
                transport::refuse(request.id, ErrorCode::ServerNotInitialized, "send `initialize` first");
            }
            Event::Message(Message::Notification(notification)) if notification.method == "exit" => break,
            Event::Malformed => transport::reject_malformed(),
            Event::InputClosed => break,
            Event::Message(_) | Event::Changed(_) => {}
        }
    }
    None
}

fn answer(session: &mut Session, request: Request) {
    match request.method.as_str() {
        requests::CodeActionRequest::METHOD => respond(request, |asked| session.code_actions(&asked)),
        requests::CodeActionResolveRequest::METHOD => respond(request, |action| session.resolve(action)),
        requests::PrepareRenameRequest::METHOD => respond(request, |asked| session.prepare_rename(&asked)),
        requests::Rename::METHOD => respond(request, |asked| session.rename(&asked)),
        requests::GotoDefinition::METHOD => respond(request, |asked| session.definition(&asked)),
        requests::References::METHOD => respond(request, |asked| session.references(&asked)),
        _ => transport::refuse(request.id, ErrorCode::MethodNotFound, "tfmod does not offer this"),
    }
}

fn respond<P: DeserializeOwned, R: serde::Serialize>(request: Request, work: impl FnOnce(P) -> Result<R, String>) {
    match serde_json::from_value(request.params).map(work) {
        Ok(Ok(result)) => transport::send(Response::new_ok(request.id, result)),
        Ok(Err(reason)) => transport::refuse(request.id, ErrorCode::RequestFailed, &reason),
        Err(error) => transport::refuse(request.id, ErrorCode::InvalidParams, &error.to_string()),
    }
}

/// A notification has no answer, so one that makes no sense is passed over.
fn take_note(session: &mut Session, Notification { method, params }: Notification) {
    fn with<P: DeserializeOwned>(params: serde_json::Value, work: impl FnOnce(P)) {
        if let Ok(parameters) = serde_json::from_value(params) {
            work(parameters);
        }
    }
    match method.as_str() {
        notifications::DidOpenTextDocument::METHOD => with(params, |opened| session.open(opened)),
        notifications::DidChangeTextDocument::METHOD => with(params, |changed| session.change(changed)),
        notifications::DidCloseTextDocument::METHOD => with(params, |closed| session.close(&closed)),
        notifications::DidChangeWatchedFiles::METHOD => {
            with(params, |watched: lsp_types::DidChangeWatchedFilesParams| {
                for path in watched.changes.iter().filter_map(|change| uris::to_path(&change.uri)) {
                    session.changed_on_disk(&[path]);
                }
            })
        }
        _ => {}
    }
}

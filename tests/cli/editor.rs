//! A client that drives `tfmod server`, and makes its edits on disk as an editor that saves at once would.

use std::io::{BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use lsp_server::Message;
use serde_json::{Value, json};

use crate::repo::Repo;

/// Only a server that hangs takes this long.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Editor<'r> {
    repo: &'r Repo,
    server: Child,
    messages: Receiver<Value>,
    /// The notifications that came while an answer was awaited.
    passed_over: Vec<Value>,
    count: i64,
}

impl<'r> Editor<'r> {
    /// One that can do all that the protocol has.
    pub fn new(repo: &'r Repo) -> Self {
        let edits = json!({ "documentChanges": true, "resourceOperations": ["create", "delete"] });
        let actions = json!({ "resolveSupport": { "properties": ["edit"] } });
        Self::with(repo, &json!({ "workspace": { "workspaceEdit": edits }, "textDocument": { "codeAction": actions } }))
    }

    pub fn with(repo: &'r Repo, capabilities: &Value) -> Self {
        let mut server =
            repo.command("tfmod").arg("server").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(server.stdout.take().unwrap());
        let (sender, messages) = channel();
        std::thread::spawn(move || {
            loop {
                match Message::read(&mut output) {
                    Ok(Some(message)) => drop(sender.send(json!(message))),
                    Ok(None) => break,
                    // The answer to a malformed message has no id.
                    Err(_) => {}
                }
            }
        });
        let mut editor = Self { repo, server, messages, passed_over: Vec::new(), count: 0 };
        editor.ask("initialize", &json!({ "capabilities": capabilities, "rootUri": editor.uri("") })).unwrap();
        editor.tell("initialized", &json!({}));
        editor
    }

    pub fn uri(&self, path: &str) -> String {
        let place = self.repo.path("").canonicalize().unwrap().join(path);
        let escaped =
            |byte: u8| if byte.is_ascii_graphic() { char::from(byte).to_string() } else { format!("%{byte:02X}") };
        format!("file://{}", place.to_str().unwrap().bytes().map(escaped).collect::<String>())
    }

    pub fn path(&self, uri: &Value) -> String {
        let inner = uri.as_str().unwrap().strip_prefix(&self.uri("")).unwrap();
        percent_encoding::percent_decode_str(inner).decode_utf8().unwrap().into_owned()
    }

    pub fn send(&mut self, bytes: &str) {
        self.server.stdin.as_mut().unwrap().write_all(bytes.as_bytes()).unwrap();
    }

    fn send_message(&mut self, message: &Value) {
        let body = message.to_string();
        self.send(&format!("Content-Length: {}\r\n\r\n{body}", body.len()));
    }

    pub fn tell(&mut self, method: &str, params: &Value) {
        self.send_message(&json!({ "jsonrpc": "2.0", "method": method, "params": params }));
    }

    /// The error is the server's message.
    pub fn ask(&mut self, method: &str, params: &Value) -> Result<Value, String> {
        self.count += 1;
        let id = self.count;
        self.send_message(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
        let answer = self.wait_for(|message| message["id"] == id);
        answer["error"]["message"].as_str().map_or(Ok(answer["result"].clone()), |reason| Err(reason.to_owned()))
    }

    pub fn wait_for(&mut self, is_it: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(position) = self.passed_over.iter().position(&is_it) {
                return self.passed_over.drain(..=position).next_back().unwrap();
            }
            self.passed_over.push(self.messages.recv_timeout(PATIENCE).unwrap());
        }
    }

    /// These three return the diagnostics.
    pub fn open(&mut self, path: &str, text: &str) -> Vec<Value> {
        let document = json!({ "uri": self.uri(path), "languageId": "terraform", "version": 0, "text": text });
        self.tell("textDocument/didOpen", &json!({ "textDocument": document }));
        self.diagnostics(path, |shown| shown["version"] == 0)
    }

    pub fn change(&mut self, path: &str, change: &Value) -> Vec<Value> {
        self.count += 1;
        let version = self.count;
        let document = json!({ "uri": self.uri(path), "version": version });
        self.tell("textDocument/didChange", &json!({ "textDocument": document, "contentChanges": [change] }));
        self.diagnostics(path, |shown| shown["version"] == version)
    }

    pub fn diagnostics(&mut self, path: &str, is_it: impl Fn(&Value) -> bool) -> Vec<Value> {
        let uri = self.uri(path);
        let message = self.wait_for(|message| message["params"]["uri"] == uri && is_it(&message["params"]));
        message["params"]["diagnostics"].as_array().unwrap().clone()
    }

    /// The parameters for the start of the first `word` in a file on disk.
    pub fn at(&self, path: &str, word: &str) -> Value {
        let text = self.repo.read(path);
        let before = &text[..text.find(word).unwrap()];
        let column = before.rsplit('\n').next().unwrap().encode_utf16().count();
        json!({ "textDocument": { "uri": self.uri(path) }, "position": { "line": before.matches('\n').count(), "character": column } })
    }

    pub fn rename(&mut self, path: &str, word: &str, new_name: &str) -> Result<Value, String> {
        let mut params = self.at(path, word);
        params["newName"] = new_name.into();
        self.ask("textDocument/rename", &params)
    }

    /// For the lines from `first` up to `end`, counted from 0.
    pub fn actions(&mut self, path: &str, first: usize, end: usize) -> Vec<Value> {
        let range = json!({ "start": { "line": first, "character": 0 }, "end": { "line": end, "character": 0 } });
        let params =
            json!({ "textDocument": { "uri": self.uri(path) }, "range": range, "context": { "diagnostics": [] } });
        self.ask("textDocument/codeAction", &params).unwrap().as_array().unwrap().clone()
    }

    pub fn take(&mut self, actions: &[Value], title: &str) {
        let action = actions.iter().find(|action| action["title"].as_str().unwrap().starts_with(title));
        let resolved = self.ask("codeAction/resolve", action.unwrap_or_else(|| panic!("no `{title}` in {actions:?}")));
        self.apply(&resolved.unwrap()["edit"]);
    }

    pub fn apply(&self, edit: &Value) {
        for (uri, edits) in edit["changes"].as_object().into_iter().flatten() {
            self.edit_file(&self.path(&json!(uri)), edits);
        }
        for change in edit["documentChanges"].as_array().into_iter().flatten() {
            match change["kind"].as_str() {
                Some("create") => drop(self.repo.write(&self.path(&change["uri"]), "")),
                Some("delete") => std::fs::remove_file(self.repo.path(&self.path(&change["uri"]))).unwrap(),
                _ => self.edit_file(&self.path(&change["textDocument"]["uri"]), &change["edits"]),
            }
        }
    }

    fn edit_file(&self, path: &str, edits: &Value) {
        let mut units: Vec<u16> = self.repo.read(path).encode_utf16().collect();
        for edit in edits.as_array().unwrap().iter().rev() {
            let offset = |position: &Value| {
                let number = |key: &str| usize::try_from(position[key].as_u64().unwrap()).unwrap();
                units.split_inclusive(|unit| *unit == 10).take(number("line")).map(<[u16]>::len).sum::<usize>()
                    + number("character")
            };
            let range = offset(&edit["range"]["start"])..offset(&edit["range"]["end"]);
            units.splice(range, edit["newText"].as_str().unwrap().encode_utf16());
        }
        self.repo.write(path, String::from_utf16(&units).unwrap());
    }

    pub fn quit(mut self) -> Option<i32> {
        self.ask("shutdown", &Value::Null).unwrap();
        self.tell("exit", &Value::Null);
        self.server.wait().unwrap().code()
    }
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        drop(self.server.wait());
    }
}

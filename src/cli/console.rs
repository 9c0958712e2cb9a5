//! Standard output and standard error.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anstream::AutoStream;
use clap::ColorChoice;

use crate::finding::Failure;
use crate::report::style::Page;
use crate::report::{Status, findings};
use crate::workspace::cause;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stream {
    Out,
    Err,
}

pub(super) struct Console {
    colour: ColorChoice,
    has_lost_output: AtomicBool,
}

impl Console {
    pub fn new(colour: ColorChoice) -> Self {
        Self { colour, has_lost_output: AtomicBool::new(false) }
    }

    pub fn show(&self, stream: Stream, fill: impl FnOnce(&mut Page)) {
        let mut page = Page::new(self.has_colour(stream));
        fill(&mut page);
        self.write(stream, page.as_str().as_bytes());
    }

    pub fn fail(&self, failure: &Failure) {
        self.show(Stream::Err, |page| findings::failure(page, failure, str::to_owned));
    }

    pub fn write(&self, stream: Stream, bytes: &[u8]) {
        let written = match stream {
            Stream::Out => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
            Stream::Err => io::stderr().write_all(bytes),
        };
        // A reader that has seen enough, such as `head`, is no error. Any other is told once.
        if let Err(error) = written
            && stream == Stream::Out
            && error.kind() != ErrorKind::BrokenPipe
            && !self.has_lost_output.swap(true, Relaxed)
        {
            self.fail(&Failure::General(format!("cannot write to standard output: {}", cause(&error))));
        }
    }

    /// Whether standard output goes to a person, and not to a program that needs exact bytes.
    pub fn is_watched(&self) -> bool {
        io::stdout().is_terminal() || self.colour == ColorChoice::Always
    }

    pub fn status(&self) -> Status {
        if self.has_lost_output.load(Relaxed) { Status::Error } else { Status::Done }
    }

    fn has_colour(&self, stream: Stream) -> bool {
        match (self.colour, stream) {
            (ColorChoice::Always, _) => true,
            (ColorChoice::Never, _) => false,
            (ColorChoice::Auto, Stream::Out) => AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never,
            (ColorChoice::Auto, Stream::Err) => AutoStream::choice(&io::stderr()) != anstream::ColorChoice::Never,
        }
    }
}

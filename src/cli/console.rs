//! The standard streams: text, JSON or HTML; width and colour; and what a closed pipe means.

use std::fmt::Display;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::time::SystemTime;

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use serde::Serialize;

use super::{Exit, Outcome};
use crate::advice;
use crate::model::host::{Host, Source};
use crate::model::{Cause, Failure, Result, Stage, text};
use crate::render::html::{self, Heading};
use crate::render::json::{self, Failed, Layout};
use crate::render::terminal::Terminal;
use crate::report::{Document, Report, Tone, write_failure};

const DEFAULT_WIDTH: usize = 80;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    Json,
    Html,
}

pub struct Console {
    pub format: Format,
    pub source: Source,
    wide: bool,
    heading: Heading,
    /// What the next document must say is invented.
    demo_pending: Option<&'static str>,
    /// Whether the reader of stdout has left.
    closed: bool,
}

/// A report together with the failure that left it empty.
#[derive(Serialize)]
struct WithError<'a, R> {
    #[serde(flatten)]
    report: &'a R,
    error: &'a Failure,
}

impl Console {
    /// `command` names the subcommand in the title of a page.
    pub fn new(format: Format, source: Source, wide: bool, command: &str) -> Self {
        let mut heading = Heading { command: format!("ibv {command}"), hostname: None, time: None };
        if source == Source::Live && format == Format::Html {
            heading.hostname = Some(crate::host::hostname());
            heading.time = Some(humantime::format_rfc3339_seconds(SystemTime::now()).to_string());
        }
        Self { format, source, wide, heading, demo_pending: None, closed: false }
    }

    pub fn is_json(&self) -> bool {
        self.format == Format::Json
    }

    pub fn is_closed(&self) -> bool {
        self.closed
    }

    pub fn announce_demo(&mut self) {
        self.demo_pending = Some("host, not this machine");
    }

    pub fn announce_demo_of(&mut self, subject: &'static str) {
        self.demo_pending = Some(subject);
    }

    /// Says whose facts a page shows, and of when.
    pub fn set_origin(&mut self, hostname: Option<String>, time: Option<String>) {
        self.heading.hostname = hostname;
        self.heading.time = time;
    }

    fn terminal(&self, stream: &(impl RawStream + AsFd)) -> Terminal {
        let window = rustix::termios::tcgetwinsize(stream).ok().map(|size| size.ws_col.into());
        let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
        let width = asked.or(window).filter(|&width| width > 0).unwrap_or(DEFAULT_WIDTH);
        let colour = stream.is_terminal() && AutoStream::choice(stream) != ColorChoice::Never;
        Terminal { width: if self.wide { usize::MAX } else { width }, colour }
    }

    /// The text of a document that is made for the width of stdout.
    pub fn draw(&self, make: impl FnOnce(usize) -> Document) -> String {
        let terminal = self.terminal(&io::stdout());
        terminal.draw(&make(terminal.width))
    }

    /// A reader that has seen enough is no failure, and does not change the exit status.
    pub fn write(&mut self, text: &str) -> Result<()> {
        let mut stdout = io::stdout().lock();
        match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.closed = true,
            written => written.map_err(|error| cannot_write(&error))?,
        }
        Ok(())
    }

    pub fn object(&self, body: &impl Serialize, layout: Layout) -> Result<String> {
        json::object(self.source, body, layout).map_err(|error| cannot_write(&error.into()))
    }

    pub fn show(&mut self, report: &impl Report) -> Result<()> {
        self.show_as(report, Layout::Indented)
    }

    /// One item of a stream, or a report too large to indent.
    pub fn show_line(&mut self, report: &impl Report) -> Result<()> {
        self.show_as(report, Layout::OneLine)
    }

    fn show_as(&mut self, report: &impl Report, layout: Layout) -> Result<()> {
        let mut document = Document::default();
        if let Some(subject) = self.demo_pending.take() {
            document.paragraph(Tone::Faint, format!("This is a demo: an invented {subject}."));
        }
        match self.format {
            Format::Json => return self.write(&self.object(report, layout)?),
            Format::Text => {
                report.write(&mut document);
                self.write(&self.terminal(&io::stdout()).draw(&document))?;
            }
            Format::Html => {
                report.write_page(&mut document);
                if let Some(failure) = report.failure() {
                    write_failure(&mut document, failure);
                }
                self.write(&html::page(&self.heading, &document))?;
            }
        }
        if let Some(failure) = report.failure() {
            self.aside(|document| write_failure(document, failure));
        }
        Ok(())
    }

    /// For a command whose failure to get an answer is its finding.
    pub fn show_or_fail<R: Report>(&mut self, report: Result<R>) -> Outcome {
        match &report {
            Ok(report) => self.show(report)?,
            Err(failure) => self.fail(failure),
        }
        Ok(Exit::passed(report.is_ok()))
    }

    /// Shows a report on a host's devices or, if it has none, says why.
    pub fn show_listing(&mut self, host: &Host, report: &impl Report) -> Outcome {
        if !host.devices.is_empty() {
            self.show(report)?;
            return Ok(Exit::FINE);
        }
        let error = &advice::stack::no_device(host);
        if self.is_json() {
            self.write(&self.object(&WithError { report, error }, Layout::Indented)?)?;
        } else {
            self.fail(error);
        }
        Ok(Exit::FOUND_FAILURE)
    }

    /// Writes to stderr, where a failure to write has nobody left to tell.
    pub fn aside(&self, write: impl FnOnce(&mut Document)) {
        let mut document = Document::default();
        write(&mut document);
        let _ = io::stderr().write_all(self.terminal(&io::stderr()).draw(&document).as_bytes());
    }

    pub fn tell(&self, tone: Tone, words: impl Display) {
        self.aside(|document| document.paragraph(tone, words));
    }

    /// For what the user gave to no effect. The first release accepted it, so it is no error.
    pub fn warn_unused(&self, flags: &str, usage: &str) {
        self.tell(Tone::Warning, format!("{usage} makes no use of {flags}."));
    }

    pub fn fail(&mut self, failure: &Failure) {
        if self.is_json() {
            let json = self.object(&Failed { error: failure }, Layout::OneLine);
            if json.and_then(|json| self.write(&json)).is_ok() {
                return;
            }
        }
        // A page usually goes to a file, so its failure is also told where the user is looking.
        if self.format == Format::Html {
            let mut document = Document::default();
            write_failure(&mut document, failure);
            let _ = self.write(&html::page(&self.heading, &document));
        }
        self.aside(|document| write_failure(document, failure));
    }

    /// Reports a command's error. `None` means that it could not run.
    pub fn finish(&mut self, outcome: Outcome) -> Option<Exit> {
        let error = match outcome {
            Ok(exit) => return Some(exit),
            Err(error) => error,
        };
        self.fail(&error.downcast().unwrap_or_else(|error| of_setup(&error)));
        None
    }
}

pub fn cannot_write(error: &io::Error) -> Failure {
    let message = format!("cannot write the output: {}", text::cause(error));
    Failure::new(Stage::Write, Cause::of_io(error), message, "check where it goes")
}

/// The system refused this process something of its own, such as a signal handler or a pipe.
fn of_setup(error: &anyhow::Error) -> Failure {
    let (cause, reason) = match error.downcast_ref() {
        Some(error) => (Cause::of_io(error), text::cause(error)),
        None => (Cause::System, error.to_string()),
    };
    let hint = "check this process's limits on files and processes: ulimit -n -u";
    Failure::new(Stage::Setup, cause, format!("cannot set this command up: {reason}"), hint)
}

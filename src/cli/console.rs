//! The standard streams: text or JSON, width, colour, and what a closed pipe means.

use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};
use serde::Serialize;

use super::{Exit, Global, Outcome};
use crate::model::{Failure, Host, Source, text};
use crate::render::json::{self, Failed, Layout};
use crate::render::{Page, Report, Tone};

const DEFAULT_WIDTH: usize = 80;

pub struct Console {
    pub json: bool,
    pub source: Source,
    wide: bool,
    /// Whether the next page must say that it shows the demo.
    demo_pending: bool,
    /// Whether the reader of stdout has left.
    closed: bool,
}

/// A report and, where the command has one to tell, its failure.
#[derive(Serialize)]
struct Both<'a, R> {
    #[serde(flatten)]
    report: &'a R,
    error: &'a Failure,
}

impl Console {
    pub fn new(global: &Global) -> Self {
        let (json, source, wide) = (global.json, global.source(), global.wide);
        Self { json, source, wide, demo_pending: false, closed: false }
    }

    pub fn announce_demo(&mut self) {
        self.demo_pending = true;
    }

    fn page<S: anstream::stream::RawStream + std::os::fd::AsFd>(&self, stream: &S) -> Page {
        let terminal = rustix::termios::tcgetwinsize(stream).ok().map(|size| size.ws_col.into());
        let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
        let width = asked.or(terminal).filter(|&width| width > 0).unwrap_or(DEFAULT_WIDTH);
        let colour = stream.is_terminal() && AutoStream::choice(stream) != ColorChoice::Never;
        Page::new(if self.wide { usize::MAX } else { width }, colour)
    }

    /// A reader that has seen enough is no failure, and does not change the exit status.
    pub fn write(&mut self, text: &str) -> io::Result<()> {
        let mut stdout = io::stdout().lock();
        match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.closed = true,
            written => written?,
        }
        Ok(())
    }

    pub fn object(&self, body: &impl Serialize, layout: Layout) -> io::Result<String> {
        Ok(json::object(self.source, body, layout)?)
    }

    pub fn show(&mut self, report: &impl Report) -> io::Result<()> {
        self.show_as(report, Layout::Indented)
    }

    /// For a command whose failure to get an answer is its finding.
    pub fn show_or_fail<R: Report>(&mut self, report: Result<R, Failure>) -> Outcome {
        match &report {
            Ok(report) => self.show(report)?,
            Err(failure) => self.fail(failure),
        }
        Ok(Exit::passed(report.is_ok()))
    }

    /// One item of a stream, or a report too large to indent.
    pub fn show_line(&mut self, report: &impl Report) -> io::Result<()> {
        self.show_as(report, Layout::OneLine)
    }

    pub fn is_closed(&self) -> bool {
        self.closed
    }

    fn show_as(&mut self, report: &impl Report, layout: Layout) -> io::Result<()> {
        if self.json {
            return self.write(&self.object(report, layout)?);
        }
        let mut page = self.page(&io::stdout());
        if std::mem::take(&mut self.demo_pending) {
            page.paragraph(Tone::Faint, "This is a demo: an invented host, not this machine.");
        }
        report.draw(&mut page);
        self.write(&page.into_text())?;
        report.failure().into_iter().for_each(|failure| self.fail(failure));
        Ok(())
    }

    /// Shows a report on a host's devices or, if it has none, says why.
    pub fn show_listing(&mut self, host: &Host, report: &impl Report) -> Outcome {
        if !host.devices.is_empty() {
            self.show(report)?;
        } else if self.json {
            let both = Both { report, error: &host.why_no_device() };
            self.write(&self.object(&both, Layout::Indented)?)?;
        } else {
            self.fail(&host.why_no_device());
        }
        Ok(Exit::passed(!host.devices.is_empty()))
    }

    /// Draws on stderr, where a failure to write has nobody left to tell.
    pub fn aside(&self, draw: impl FnOnce(&mut Page)) {
        let mut page = self.page(&io::stderr());
        draw(&mut page);
        let _ = io::stderr().write_all(page.into_text().as_bytes());
    }

    pub fn fail(&mut self, failure: &Failure) {
        let json = self.json.then(|| self.object(&Failed { error: failure }, Layout::OneLine));
        if json.is_none_or(|json| json.and_then(|json| self.write(&json)).is_err()) {
            self.aside(|page| {
                page.hanging((Tone::Bad, "ibv: "), (Tone::Plain, &failure.message));
                page.advice("hint: ", &failure.hint);
            });
        }
    }

    /// Reports a command's error. `None` means that it could not run.
    pub fn finish(&mut self, outcome: Outcome) -> Option<Exit> {
        let failure = match outcome.map_err(anyhow::Error::downcast::<Failure>) {
            Ok(exit) => return Some(exit),
            Err(Ok(failure)) => failure,
            Err(Err(other)) => {
                let cause = other.downcast_ref().map_or_else(|| other.to_string(), text::cause);
                Failure::new(
                    "write",
                    format!("cannot write the output: {cause}"),
                    "check where it goes",
                )
            }
        };
        self.fail(&failure);
        None
    }
}

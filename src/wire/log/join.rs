//! Joins a message that runs over several lines. Other ranks' lines may come between them.

use super::completions::DUMP_TITLE;
use super::envelope::{Line, is_host};
use super::fields::host_after;

const MAX_OPEN: usize = 64;

/// How a message goes on.
#[derive(Clone, Copy, PartialEq)]
enum Continuation {
    /// One of Open MPI's help texts, which ends in a rule of dashes.
    HelpText,
    /// UCX names the peer of a failed completion in its next line.
    Request,
    /// mlx5's provider dumps a failed completion in four rows.
    Dump,
}

impl Continuation {
    fn max_lines(self) -> u64 {
        if self == Self::HelpText { 60 } else { 8 }
    }
}

struct Open {
    continuation: Continuation,
    first: Line,
    rest: Vec<Line>,
}

/// One line, or several that were joined.
pub struct Message {
    pub line: Line,
    /// The lines of a help text come singly too, since one of them may be another program's.
    pub is_within_help: bool,
}

#[derive(Default)]
pub struct Joiner {
    open: Vec<Open>,
}

impl Joiner {
    /// Whether the next line matters, whatever it has.
    pub fn is_open(&self) -> bool {
        !self.open.is_empty()
    }

    /// The messages that a line of this number cannot continue.
    pub fn close_before(&mut self, number: u64) -> Vec<Message> {
        let is_over = |open: &mut Open| number > open.first.number + open.continuation.max_lines();
        self.open.extract_if(.., is_over).flat_map(|open| open.close(false)).collect()
    }

    /// The messages that are whole with this line.
    pub fn add(&mut self, line: Line, begins_help: bool) -> Vec<Message> {
        let continuation = match line.message() {
            _ if begins_help => Some(Continuation::HelpText),
            message if has_any(message, ["(synd ", "[qpn "]) => Some(Continuation::Request),
            message if message.ends_with(DUMP_TITLE) => Some(Continuation::Dump),
            _ => None,
        };
        if let Some(position) = self.open.iter().position(|open| open.goes_on_with(&line)) {
            self.open[position].rest.push(line);
            if self.open[position].is_whole() {
                return self.open.remove(position).close(true);
            }
        } else if let Some(continuation) = continuation.filter(|_| self.open.len() < MAX_OPEN) {
            self.open.push(Open { continuation, first: line, rest: Vec::new() });
        } else {
            return vec![Message { line, is_within_help: false }];
        }
        Vec::new()
    }
}

impl Open {
    fn goes_on_with(&self, line: &Line) -> bool {
        let (own, theirs) = (&self.first.writer, &line.writer);
        let is_own = own.rank == theirs.rank && own.host == theirs.host;
        let is_hex = |it: &str| it.len() == 8 && it.bytes().all(|byte| byte.is_ascii_hexdigit());
        match self.continuation {
            // A progress bar's redraws all have one number.
            _ if self.rest.len() as u64 >= self.continuation.max_lines() => false,
            Continuation::HelpText => is_own,
            Continuation::Request => is_own && has_any(line.message(), [" wqe[", "[rqpn "]),
            Continuation::Dump => line.message().split_whitespace().all(is_hex),
        }
    }

    fn is_whole(&self) -> bool {
        match self.continuation {
            Continuation::HelpText => {
                self.rest.last().is_some_and(|it| it.message().starts_with("----"))
            }
            Continuation::Request => true,
            Continuation::Dump => self.rest.len() == 4,
        }
    }

    fn close(self, is_whole: bool) -> Vec<Message> {
        let Self { continuation, mut first, mut rest } = self;
        let added = rest.iter().map(Line::message).filter(|message| !message.starts_with("----"));
        added.for_each(|message| first.text.extend([" ", message]));
        let named = host_after(first.message(), "Local host: ").filter(|name| is_host(name));
        first.writer.host = named.map(str::to_owned).or(first.writer.host.take());
        rest.retain(|_| continuation == Continuation::HelpText);
        let singly = rest.into_iter().map(|line| Message { line, is_within_help: is_whole });
        [Message { line: first, is_within_help: false }].into_iter().chain(singly).collect()
    }
}

fn has_any(message: &str, marks: [&str; 2]) -> bool {
    marks.iter().any(|mark| message.contains(mark))
}

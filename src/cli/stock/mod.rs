//! The stock tools' names: their flags, their stdout and their exit status, and no hints.

mod asyncwatch;
mod ibstat;
mod pingpong;
mod pingpong_options;
mod scripts;
mod verbs;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use super::{Console, Exit, Global};
use crate::host::Scope;
use crate::model::{Host, Transport, text};
use crate::sys::getopt::{self, Parsed, Spec};

/// An error is a failed write to stdout.
type Tool = fn(&mut Call) -> io::Result<Exit>;

const TOOLS: &[(&str, Tool)] = &[
    ("ibv_devices", verbs::devices),
    ("ibv_devinfo", verbs::devinfo),
    ("ibv_asyncwatch", asyncwatch::run),
    ("ibv_rc_pingpong", |call| pingpong::run(call, Transport::RC)),
    ("ibv_uc_pingpong", |call| pingpong::run(call, Transport::UC)),
    ("ibv_ud_pingpong", |call| pingpong::run(call, Transport::UD)),
    ("ibv_srq_pingpong", |call| pingpong::run(call, Transport::SRQ)),
    ("ibstat", ibstat::run),
    ("show_gids", scripts::show_gids),
    ("ibdev2netdev", scripts::ibdev2netdev),
];

/// What C's `return -1` gives the shell.
const MINUS_ONE: Exit = Exit(255);

pub fn names() -> impl Iterator<Item = &'static str> {
    TOOLS.iter().map(|(name, _)| *name)
}

/// Runs the tool that the program's name, or else its first argument, names.
pub fn run(arguments: &[OsString]) -> Option<Exit> {
    let (tool, arguments) = (0..2).find_map(|skip| {
        let called = Path::new(arguments.get(skip)?).file_name()?;
        let (_, tool) = TOOLS.iter().find(|(name, _)| called == *name)?;
        Some((tool, &arguments[skip..]))
    })?;
    let mut call = Call { arguments, console: Console::new(&Global::default()) };
    Some(tool(&mut call).unwrap_or_else(|error| {
        call.fail(Exit(1), format!("write error: {}", text::cause(&error)))
    }))
}

struct Call<'a> {
    arguments: &'a [OsString],
    console: Console,
}

impl Call<'_> {
    fn program(&self) -> String {
        self.arguments[0].to_string_lossy().into_owned()
    }

    fn parse(&self, specs: &[Spec]) -> Parsed {
        getopt::parse(self.arguments, specs)
    }

    fn print(&mut self, text: &str) -> io::Result<()> {
        self.console.write(text)
    }

    fn print_and_exit(&mut self, exit: Exit, text: &str) -> io::Result<Exit> {
        self.print(text).map(|()| exit)
    }

    fn warn(&self, message: impl Display) {
        for line in message.to_string().lines() {
            let _ = writeln!(io::stderr(), "{}", text::printable(line));
        }
    }

    fn fail(&self, exit: Exit, message: impl Display) -> Exit {
        self.warn(message);
        exit
    }

    /// What sysfs shows. To the stock tools a tree that cannot be read has no devices.
    fn host(&self, scope: Scope, only: Option<&str>) -> Host {
        let host = Global::default().machine().and_then(|machine| machine.read(scope, only));
        host.inspect_err(|failure| self.warn(failure)).unwrap_or_default()
    }
}

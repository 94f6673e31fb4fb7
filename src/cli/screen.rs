//! The whole terminal, for as long as a live view lasts.

use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Instant;

use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex, Termios};
use signal_hook::consts::{SIGCONT, SIGWINCH};

use crate::sys::cancel::Cancel;

/// The alternate screen, with no cursor and no wrapping of long lines; and the way back.
const ENTER: &str = "\x1b[?1049h\x1b[?25l\x1b[?7l";
const LEAVE: &str = "\x1b[?7h\x1b[?25h\x1b[?1049l";

/// Dropping it restores the terminal.
pub struct FullScreen {
    /// The keyboard's settings as they were, if there is a keyboard.
    keyboard: Option<Termios>,
    reads_keys: bool,
    resized: UnixStream,
}

pub enum Wake {
    Deadline,
    Redraw,
    Quit,
}

impl FullScreen {
    pub fn is_possible() -> bool {
        io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
    }

    pub fn enter() -> io::Result<Self> {
        let (resized, writer) = UnixStream::pair()?;
        for signal in [SIGWINCH, SIGCONT] {
            signal_hook::low_level::pipe::register(signal, writer.try_clone()?)?;
        }
        let keyboard = termios::tcgetattr(io::stdin()).ok();
        let screen = Self { reads_keys: keyboard.is_some(), keyboard: keyboard.clone(), resized };
        if let Some(mut keys) = keyboard {
            keys.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
            keys.special_codes[SpecialCodeIndex::VMIN] = 1;
            // Ctrl-Z would leave the shell on this screen.
            keys.special_codes[SpecialCodeIndex::VSUSP] = 0;
            termios::tcsetattr(io::stdin(), OptionalActions::Now, &keys)?;
        }
        write(ENTER)?;
        Ok(screen)
    }

    pub fn height(&self) -> usize {
        let rows = termios::tcgetwinsize(io::stdout()).map_or(0, |size| size.ws_row);
        if rows == 0 { 24 } else { rows.into() }
    }

    /// Each line is written over the last screen's, which does not flicker as clearing would.
    pub fn show(&self, text: &str) -> io::Result<()> {
        let lines: Vec<_> =
            text.lines().take(self.height()).map(|it| format!("\x1b[2K{it}")).collect();
        let rest = if lines.len() < self.height() { "\r\n\x1b[J" } else { "" };
        write(&format!("\x1b[H{}{rest}", lines.join("\r\n")))
    }

    pub fn wait(&mut self, deadline: Instant, cancel: &Cancel) -> Wake {
        let stdin = io::stdin();
        let sources = [self.resized.as_fd(), stdin.as_fd()];
        let readable =
            cancel.any_readable(&sources[..1 + usize::from(self.reads_keys)], Some(deadline));
        let mut bytes = [0; 64];
        match readable[..] {
            _ if cancel.is_requested() => Wake::Quit,
            [true, ..] => {
                let _ = self.resized.read(&mut bytes);
                Wake::Redraw
            }
            [_, true] => {
                let count = rustix::io::read(&stdin, &mut bytes).unwrap_or(0);
                self.reads_keys = count > 0;
                let quits = bytes[..count].iter().any(|key| key.eq_ignore_ascii_case(&b'q'));
                if quits { Wake::Quit } else { Wake::Redraw }
            }
            _ => Wake::Deadline,
        }
    }
}

impl Drop for FullScreen {
    fn drop(&mut self) {
        let _ = write(LEAVE);
        if let Some(settings) = &self.keyboard {
            let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, settings);
        }
    }
}

fn write(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
}

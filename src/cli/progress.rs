//! What a long command says on stderr while it works.

use std::io::IsTerminal;

use indicatif::{ProgressBar, ProgressStyle};

use super::Console;
use crate::report::Tone;
use crate::traffic::Progress;

/// A bar that shows on a terminal only, and clears itself when dropped.
pub struct Bar(Option<ProgressBar>);

impl Bar {
    pub fn new() -> Self {
        Self(None)
    }

    pub fn show(&mut self, done: u64, total: u64) {
        let bar = self.0.get_or_insert_with(|| {
            match std::io::stderr().is_terminal() {
                true => ProgressBar::new(total),
                false => ProgressBar::hidden(),
            }
            .with_style(
                ProgressStyle::with_template("{wide_bar} {pos}/{len}")
                    .unwrap_or(ProgressStyle::default_bar()),
            )
        });
        if !bar.is_hidden() {
            bar.set_length(total);
            bar.set_position(done);
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.iter().for_each(ProgressBar::finish_and_clear);
    }
}

pub fn narrator(console: &Console) -> impl FnMut(Progress) {
    let mut bar = Bar::new();
    move |progress| {
        let line = match progress {
            Progress::Advanced { done, total } => return bar.show(done, total),
            Progress::Listening(address) => {
                format!("Listening on port {} for a client.", address.port())
            }
            Progress::Dropped(address, why) => format!("Dropped {address}: {why}."),
            Progress::Joined(group, end) => {
                format!("Joined {} on {}.", group.ip(), end.port_name())
            }
            Progress::LocalCard(_) | Progress::PeerCard(_) => return,
        };
        console.aside(|document| document.paragraph(Tone::Faint, line));
    }
}

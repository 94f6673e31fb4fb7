//! What a long command says on stderr while it works.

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
        let bar = self.0.get_or_insert_with(|| new_bar(total));
        if !bar.is_hidden() {
            bar.set_length(total);
            bar.set_position(done);
        }
    }

    /// For work in several steps, each with a name and a length of its own.
    pub fn show_step(&mut self, name: &'static str, done: usize, total: usize) {
        self.show(done as u64, total as u64);
        self.0.iter().for_each(|bar| bar.set_message(format!(" {name}")));
    }
}

fn new_bar(total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}{msg}");
    ProgressBar::new(total).with_style(style.unwrap_or(ProgressStyle::default_bar()))
}

pub fn narrator(console: &Console) -> impl FnMut(Progress) {
    let mut bar = Bar::new();
    move |progress| {
        let line = match progress {
            Progress::Advanced { done, total } => return bar.show(done, total),
            Progress::Listening(address) => {
                format!("Listening on port {} for a client.", address.port())
            }
            Progress::Dropped(dropped) => dropped.to_string(),
            Progress::Joined(group, port) => {
                format!("Joined {} on {}.", group.ip(), port.port_name())
            }
            Progress::LocalAddress(_)
            | Progress::PeerAddress(_)
            | Progress::PerftestKeys { .. } => return,
        };
        console.tell(Tone::Faint, line);
    }
}

//! A heat map as a character a cell.

use unicode_width::UnicodeWidthStr;

use super::Page;
use crate::model::text::{self, printable};
use crate::report::heat_map::{Heat, HeatMap};
use crate::report::{Text, Tone};

impl Page {
    /// Every column has its name, so a map that is too wide is drawn in bands.
    pub(super) fn heat_map(&mut self, map: &HeatMap) {
        let width = |name: &String| printable(name).width();
        let label_width = map.rows.iter().map(|(label, _)| width(label)).max().unwrap_or(0) + 2;
        let cell_width = map.columns.iter().map(width).fold(2, usize::max) + 1;
        let room = self.terminal.width.saturating_sub(self.indent + label_width);
        let band_length = (room / cell_width).max(1);
        for (band, names) in map.columns.chunks(band_length).enumerate() {
            let heading = names.iter().map(|name| (Text::new(Tone::Faint, name), cell_width));
            self.aligned([(Text::default(), label_width)].into_iter().chain(heading));
            for (label, cells) in &map.rows {
                let cells = cells.iter().skip(band * band_length).take(band_length);
                let marks = cells.map(|it| (Text::new(it.heat.tone(), it.heat.mark()), cell_width));
                self.aligned([(Text::plain(label), label_width)].into_iter().chain(marks));
            }
        }
    }

    pub(super) fn heat_key(&mut self) {
        let key = Heat::KEY.map(|heat| format!("{} {}", heat.mark(), heat.words()));
        self.paragraph(&Text::default(), &Text::new(Tone::Faint, text::list(key)));
    }
}

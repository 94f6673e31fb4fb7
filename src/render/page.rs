//! Text for a terminal. All that goes onto a page is made printable, so no report has to.

use std::fmt::{Display, Write};

use anstyle::{AnsiColor, Style};

use crate::model::text::printable;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tone {
    #[default]
    Plain,
    Good,
    Warning,
    Bad,
    Heading,
    Faint,
}

impl Tone {
    fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Warning => AnsiColor::Yellow.on_default(),
            Self::Bad => AnsiColor::Red.on_default(),
            Self::Heading => Style::new().bold(),
            Self::Faint => Style::new().dimmed(),
        }
    }
}

pub struct Page {
    pub(super) text: String,
    pub(super) width: usize,
    pub(super) colour: bool,
}

impl Page {
    pub fn new(width: usize, colour: bool) -> Self {
        Self { text: String::new(), width, colour }
    }

    pub fn into_text(self) -> String {
        self.text
    }

    fn put(&mut self, tone: Tone, text: &str) {
        let style = if self.colour { tone.style() } else { Style::new() };
        let _ = write!(self.text, "{style}{}{style:#}", printable(text));
    }

    /// An empty line, unless the page is empty or already ends in one.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// One line, however long.
    pub fn line(&mut self, tone: Tone, text: impl Display) {
        self.put(tone, &text.to_string());
        self.text.push('\n');
    }

    pub fn paragraph(&mut self, tone: Tone, text: impl Display) {
        self.hanging((Tone::Plain, ""), (tone, &text.to_string()));
    }

    /// A label, then text that wraps to a column of its own.
    pub fn hanging(&mut self, (label_tone, label): (Tone, &str), (tone, text): (Tone, &str)) {
        let indent = printable(label).chars().count();
        let room = self.width.saturating_sub(indent).max(24);
        self.put(label_tone, label);
        for (number, line) in wrap(&printable(text), room).iter().enumerate() {
            self.text.extend(std::iter::repeat_n(' ', if number == 0 { 0 } else { indent }));
            self.line(tone, line);
        }
    }

    /// Names and values in two columns.
    pub fn fields(&mut self, indent: usize, fields: &[(impl AsRef<str>, String)]) {
        let widest = fields.iter().map(|(name, _)| name.as_ref().len()).max().unwrap_or(0);
        for (name, value) in fields {
            let label = format!("{:indent$}{:widest$}  ", "", name.as_ref());
            self.hanging((Tone::Plain, &label), (Tone::Plain, value));
        }
    }

    /// Advice under a label. An indented line is a command, and stays whole for pasting.
    pub fn advice(&mut self, label: &str, advice: &str) {
        let blank = " ".repeat(label.len());
        for (number, line) in advice.lines().enumerate() {
            let label = if number == 0 { label } else { &blank };
            if line.starts_with(' ') {
                self.put(Tone::Faint, label);
                self.line(Tone::Plain, if number == 0 { line.trim_start() } else { line });
            } else {
                self.hanging((Tone::Faint, label), (Tone::Plain, line));
            }
        }
    }
}

fn wrap(text: &str, room: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    let mut used = 0;
    for word in text.split(' ') {
        let length = word.chars().count();
        match lines.last_mut() {
            Some(line) if used + 1 + length <= room => {
                line.extend([" ", word]);
                used += 1 + length;
            }
            _ => {
                lines.push(word.to_owned());
                used = length;
            }
        }
    }
    lines
}

//! Joining a JSON object from its pieces: srun breaks a long line, and jq indents one.

/// How each snapshot begins, as `ibv` writes it.
const START: &str = "{\"schema_version\"";

#[derive(Default)]
pub struct Pieces {
    unfinished: String,
    depth: usize,
    in_string: bool,
    after_backslash: bool,
}

#[derive(Default)]
pub struct Found<'a> {
    /// The objects that this piece ended. One that another cut short is among them.
    pub objects: Vec<String>,
    /// What follows them, and begins no object.
    pub other: &'a str,
}

impl Pieces {
    pub fn len(&self) -> usize {
        self.unfinished.len()
    }

    pub fn is_empty(&self) -> bool {
        self.unfinished.is_empty()
    }

    pub fn add<'a>(&mut self, mut piece: &'a str) -> Found<'a> {
        let mut found = Found::default();
        if !self.is_empty() && piece.starts_with(START) {
            found.objects.push(std::mem::take(self).unfinished);
        }
        loop {
            if self.is_empty() {
                // `jq -s` puts the snapshots in an array.
                piece = piece.trim_start_matches([' ', '\t', '[', ',', ']', '\u{feff}']);
                if !piece.starts_with('{') {
                    return Found { other: piece, ..found };
                }
            }
            let Some(end) = piece.bytes().position(|byte| self.ends_object(byte)) else {
                self.unfinished.push_str(piece);
                return found;
            };
            let (last, rest) = piece.split_at(end + 1);
            found.objects.push(std::mem::take(&mut self.unfinished) + last);
            piece = rest;
        }
    }

    fn ends_object(&mut self, byte: u8) -> bool {
        match byte {
            _ if self.after_backslash => self.after_backslash = false,
            b'\\' if self.in_string => self.after_backslash = true,
            b'"' => self.in_string = !self.in_string,
            b'{' if !self.in_string => self.depth += 1,
            b'}' if !self.in_string => self.depth -= 1,
            _ => {}
        }
        self.depth == 0
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Pieces;

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn objects_come_whole_wherever_they_are_broken(
            texts in prop::collection::vec(r#"[a{}"\\ ]{0,8}"#, 1..4),
            length in 1..20usize,
        ) {
            let object = |text| serde_json::json!({"a": {"b": text}}).to_string();
            let objects: Vec<_> = texts.iter().map(object).collect();
            let mut pieces = Pieces::default();
            let mut joined = Vec::new();
            for piece in objects.concat().as_bytes().chunks(length) {
                joined.extend(pieces.add(str::from_utf8(piece).unwrap()).objects);
            }
            prop_assert_eq!(joined, objects);
        }

        #[test]
        fn no_text_is_lost_or_panics(text in r#"[é{}"\\,]{0,12}"#) {
            let mut pieces = Pieces::default();
            let found = pieces.add(&text);
            let kept = found.objects.concat() + &pieces.unfinished + found.other;
            prop_assert_eq!(kept.replace(',', ""), text.replace(',', ""));
        }
    }
}

//! Each distinct text, kept once and known by a number.

use std::collections::HashMap;
use std::rc::Rc;

use super::rules::Topic;
use super::{Key, facts};
use crate::model::host::{Basis, Difference};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Word(u32);

#[derive(Default)]
pub struct Words {
    numbers: HashMap<Rc<str>, Word>,
    texts: Vec<Rc<str>>,
    /// Kept here once, and not with every host's every fact.
    topics: HashMap<Key, Topic>,
}

impl Words {
    pub fn add(&mut self, text: &str) -> Word {
        if let Some(&word) = self.numbers.get(text) {
            return word;
        }
        let word = Word(self.texts.len() as u32);
        let text: Rc<str> = text.into();
        self.texts.push(text.clone());
        self.numbers.insert(text, word);
        word
    }

    pub(super) fn add_key(&mut self, subject: &str, field: &str, topic: Topic) -> Key {
        let key = Key { subject: self.add(subject), field: self.add(field) };
        self.topics.entry(key).or_insert(topic);
        key
    }

    pub(super) fn topic(&self, key: Key) -> Topic {
        self.topics[&key]
    }

    pub fn text(&self, word: Word) -> &str {
        &self.texts[word.0 as usize]
    }

    /// A fact's value, given what a host has saved for it. `None` is unknown.
    pub(super) fn value(&self, key: Key, saved: Option<Word>) -> Option<&str> {
        match saved {
            Some(word) => Some(self.text(word)),
            None => facts::when_absent(self.topic(key), self.text(key.field)),
        }
    }

    pub(super) fn difference(
        &self,
        host: String,
        key: Key,
        value: &str,
        expected: &str,
        basis: Basis,
    ) -> Difference {
        Difference {
            rule: self.topic(key).rule(),
            host,
            subject: self.text(key.subject).to_owned(),
            field: self.text(key.field).to_owned(),
            value: value.to_owned(),
            expected: expected.to_owned(),
            basis,
        }
    }
}

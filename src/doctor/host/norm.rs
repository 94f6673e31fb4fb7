//! What sibling ports or cards have in common, and how firmly.

use crate::model::commonest;

pub struct Norm<'a, T> {
    /// The commonest value. Of two that tie, the greater: the newer firmware, the larger MTU.
    pub value: T,
    pub is_majority: bool,
    /// The name of a sibling that has it.
    pub example: &'a str,
}

impl<'a, T: Ord + Copy> Norm<'a, T> {
    /// `siblings` are each one's value and name.
    pub fn among(mut siblings: Vec<(T, &'a str)>) -> Option<Self> {
        siblings.sort_by_key(|(value, _)| std::cmp::Reverse(*value));
        let value = commonest(siblings.iter().map(|(value, _)| *value))?;
        let mut holders = siblings.iter().filter(|(own, _)| *own == value);
        let is_majority = 2 * holders.clone().count() > siblings.len();
        Some(Self { value, is_majority, example: holders.next()?.1 })
    }
}

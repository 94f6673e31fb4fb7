//! Judgement: facts in, findings out.

pub mod fabric;

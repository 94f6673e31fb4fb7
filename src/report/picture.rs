//! A network as rows of boxes, with some of its cables marked. Only a page draws it.

#[derive(Default)]
pub struct Picture {
    /// The others refer to these by position.
    pub nodes: Vec<PictureNode>,
    /// From the top down.
    pub rows: Vec<Row>,
    /// Each pair of boxes that has a cable, once.
    pub lines: Vec<[usize; 2]>,
    pub marks: Vec<Mark>,
}

pub struct PictureNode {
    pub label: String,
    pub tooltip: String,
    pub is_missing: bool,
    /// The nodes that are too many to have boxes, and stand under this one as dots.
    pub dots: Vec<usize>,
}

pub struct Row {
    pub title: String,
    pub nodes: Vec<usize>,
}

pub struct Mark {
    /// Both are one node where the other end is unknown.
    pub ends: [usize; 2],
    pub number: usize,
    pub is_connected: bool,
    pub tooltip: String,
}

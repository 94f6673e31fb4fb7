//! The values that follow labels in a line.

use crate::model::log::LoggedPeer;
use crate::model::{Gid, Lid, text};

pub fn after<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    line.find(label).map(|at| &line[at + label.len()..])
}

/// The start of a text, as far as it has letters, digits and these others.
fn token<'a>(text: &'a str, others: &[u8]) -> Option<&'a str> {
    let belongs = |byte: &u8| byte.is_ascii_alphanumeric() || others.contains(byte);
    Some(&text[..text.bytes().take_while(belongs).count()]).filter(|token| !token.is_empty())
}

pub fn word_after<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    token(after(line, label)?, b"_")
}

pub fn number_after<T: TryFrom<u64>>(line: &str, label: &str) -> Option<T> {
    text::number(word_after(line, label)?).ok()
}

pub fn device(line: &str) -> Option<&str> {
    let name = |text| token(text, b"_-.");
    let labelled =
        [" hca ", " on dev ", "sync event on "].into_iter().find_map(|it| after(line, it));
    // NCCL's events and UCX's completions have `mlx5_0:1`.
    let with_port = |label| {
        after(line, label)
            .filter(|text| name(text).is_some_and(|it| text[it.len()..].starts_with(':')))
    };
    name(labelled.or_else(|| with_port("NET/IB : ")).or_else(|| with_port(" on "))?)
}

pub fn peer(line: &str) -> LoggedPeer<'_> {
    // NCCL has put no space after `remoteGids`.
    let gid_labels = ["remoteGids", "remoteGid", "remote GID", "dgid=", "rgid"];
    let gid = gid_labels.into_iter().find_map(|label| after(line, label));
    let gid = gid.and_then(|text| token(text.trim_start(), b":.")?.parse().ok());
    let host = after(line, "from peer ").and_then(|text| token(text, b":.-_"));
    let lid = number_after(line, "dlid=").or_else(|| number_after(line, " rlid "));
    LoggedPeer {
        host: host.filter(|name| name.len() <= 253),
        gid: gid.filter(|gid| *gid != Gid::default()),
        // On RoCE, UCX keeps the UDP source port there.
        lid: lid.filter(|lid| (1..0xc000).contains(lid)).map(Lid),
    }
}

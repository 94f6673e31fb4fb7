//! The values in a message: what follows a label, the device and the peer.

use std::net::{IpAddr, Ipv4Addr};

use crate::model::log::LoggedPeer;
use crate::model::{Gid, Lid, text};

/// How the drivers and udev begin the names of RDMA devices.
const DEVICE_STEMS: &[&str] = &[
    "mlx5_", "mlx4_", "bnxt_re", "irdma", "rocep", "roceo", "ibp", "iwp", "rdmap", "efa_", "rxe",
    "siw", "hfi1_", "qedr", "erdma_", "hns_", "ionic_", "mana_", "cxgb4_", "qib",
];

/// A name or an address follows these.
const PEER_LABELS: &[&str] = &["from peer ", "remote peer ", "peer_nic: ", "Remote host: "];

/// An IPv4 address that follows one of these words is the peer's.
const PEER_WORDS: &[&str] = &[
    "peer",
    "remote",
    "to",
    "with",
    "for",
    "from",
    "at",
    "dst",
    "dest",
    "target",
    "server",
    "addr",
    "traddr",
    "endpoint",
    "peer_addr",
    "remote_addr",
    "dst_addr",
    "dest_addr",
];

/// Splits after the bytes at the start that are wanted, which must be ASCII.
pub fn split_while(text: &str, is_wanted: impl Fn(u8) -> bool) -> (&str, &str) {
    text.split_at(text.bytes().take_while(|&byte| is_wanted(byte)).count())
}

pub fn after<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    // Most labels are absent, and `contains` tells that much sooner than `find`.
    let at = line.contains(label).then(|| line.find(label))??;
    Some(&line[at + label.len()..])
}

/// The start of a text, as far as it has letters, digits and these others.
fn token<'a>(text: &'a str, others: &[u8]) -> Option<&'a str> {
    let (token, _) =
        split_while(text, |byte| byte.is_ascii_alphanumeric() || others.contains(&byte));
    Some(token).filter(|token| token.starts_with(|c: char| c.is_ascii_alphanumeric() || c == ':'))
}

pub fn word_after<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    token(after(line, label)?, b"_")
}

pub fn number_after<T: TryFrom<u64>>(line: &str, label: &str) -> Option<T> {
    text::number(word_after(line, label)?).ok()
}

/// A host's name or its address, without any port.
pub fn host_after<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let token = token(after(line, label)?.trim_start_matches([' ', '[']), b":.-_")?;
    let name = if token.parse::<IpAddr>().is_ok() { token } else { token.split(':').next()? };
    Some(name.trim_end_matches('.')).filter(|name| (1..=253).contains(&name.len()))
}

/// The runs of letters, digits and underscores.
pub fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

pub fn is_device(word: &str) -> bool {
    word.ends_with(|c: char| c.is_ascii_digit())
        && word.len() < 64
        && DEVICE_STEMS.iter().any(|stem| word.starts_with(stem))
}

pub fn device(message: &str) -> Option<&str> {
    // These name a device that was renamed too.
    let labels = [" hca ", " on dev ", "Local device: ", "local_nic: "];
    let labelled = labels.into_iter().find_map(|label| after(message, label));
    let own = message.split('@').next()?;
    labelled
        .and_then(|it| token(it.trim_start(), b"_-"))
        .or_else(|| words(own).find(|it| is_device(it)))
}

pub fn peer(message: &str) -> LoggedPeer<'_> {
    // NCCL has put no space after `remoteGids`.
    let gid_labels = ["remoteGids", "remoteGid", "remote GID", "dgid", "rgid"];
    let gid = gid_labels.into_iter().find_map(|label| after(message, label));
    let gid = gid.and_then(|text| token(text.trim_start_matches([' ', '=']), b":.")?.parse().ok());
    let lid =
        ["dlid=", " rlid ", "dport (Lid "].into_iter().find_map(|it| number_after(message, it));
    // Other programs write "from peer" before any word.
    let is_name =
        |name: &&str| name.contains(|c: char| c.is_ascii_digit()) || message.contains('<');
    let mut labelled = PEER_LABELS.iter().filter_map(|label| host_after(message, label));
    LoggedPeer {
        host: labelled.find(is_name).or_else(|| peer_address(message)),
        device: word_after(message, "@").filter(|word| is_device(word)),
        gid: gid.filter(|gid| *gid != Gid::default()),
        // On RoCE, UCX keeps the UDP source port there.
        lid: lid.filter(|lid| (1..0xc000).contains(lid)).map(Lid),
    }
}

fn peer_address(message: &str) -> Option<&str> {
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && !"._".contains(c);
    let mut previous = "";
    for word in message.split(is_separator).filter(|word| !word.is_empty()) {
        let word = word.trim_end_matches('.');
        let is_remote =
            word.parse().is_ok_and(|ip: Ipv4Addr| !ip.is_loopback() && !ip.is_unspecified());
        let is_named = || PEER_WORDS.iter().any(|it| previous.eq_ignore_ascii_case(it));
        // Lustre names only peers with their network, as in `10.0.0.7@o2ib`.
        if is_remote && (is_named() || after(message, word)?.starts_with("@o2ib")) {
            return Some(word);
        }
        previous = word;
    }
    None
}

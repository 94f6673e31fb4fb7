//! The commands to run next, with the hosts and the devices of the log in them.

use super::explain;
use crate::model::log::Symptom;
use crate::model::text::shell_word;

/// These take a device.
const BY_DEVICE: &[&str] =
    &["ibv pingpong", "ibv bw", "ibv gid", "ibv pkey", "ibv devinfo", "ibv qos"];

/// Where an error happened, as far as the log tells.
#[derive(Clone, Copy, Default)]
pub struct Scene<'a> {
    pub host: Option<&'a str>,
    pub device: Option<&'a str>,
    /// A name or an IP address.
    pub peer: Option<&'a str>,
    pub peer_device: Option<&'a str>,
    pub log: Option<&'a str>,
}

impl Scene<'_> {
    /// A cause's command, with what is known in the place of `PEER` and `LOG`.
    pub fn fill(&self, command: &str) -> String {
        let word = |word| match word {
            "PEER" => self.peer.map_or(word.to_owned(), argument),
            "LOG" => self.log.map_or(word.to_owned(), argument),
            _ => word.to_owned(),
        };
        command.split(' ').map(word).collect::<Vec<_>>().join(" ")
    }

    /// Lines for a shell: the test of the likeliest cause, and a test of the path if the peer is
    /// known. Each goes to the host that it is about.
    pub fn next(&self, symptom: Symptom) -> Vec<String> {
        let commands = explain(symptom).causes.iter().map(|(_, command)| *command);
        let mut commands = commands.filter(|it| !it.contains("LOG") && !it.contains("SNAPSHOTS"));
        let on_one_host =
            commands.clone().find(|it| !it.contains("PEER")).map(|command| {
                match self.peer.filter(|_| symptom.blames_peer()) {
                    Some(peer) => on(Some(peer), &with_device(command, self.peer_device)),
                    None => on(self.host, &with_device(command, self.device)),
                }
            });
        let of_path = commands.find(|it| it.starts_with("ibv pingpong PEER"));
        let on_both = of_path.filter(|_| self.peer.is_some()).map(|command| {
            let server = on(self.peer, &with_device("ibv pingpong", self.peer_device));
            format!("{server} & {}", on(self.host, &with_device(&self.fill(command), self.device)))
        });
        on_one_host.into_iter().chain(on_both).collect()
    }
}

/// A text of a log or a file's name must not become an option.
fn argument(text: &str) -> String {
    shell_word(&if text.starts_with('-') { format!("./{text}") } else { text.to_owned() })
}

fn with_device(command: &str, device: Option<&str>) -> String {
    match device.filter(|_| BY_DEVICE.iter().any(|it| command.starts_with(it))) {
        Some(device) => format!("{command} -d {}", argument(device)),
        None => command.to_owned(),
    }
}

/// ssh hands its words to a second shell, so a command that needed quotes gets them again.
fn on(host: Option<&str>, command: &str) -> String {
    let Some(host) = host else { return command.to_owned() };
    let command = if command.contains('\'') { shell_word(command) } else { command.to_owned() };
    format!("ssh -n {} {command}", argument(host))
}

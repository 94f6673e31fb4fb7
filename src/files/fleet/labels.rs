//! Whose each line is, in the output of `srun -l`, `pdsh`, `clush` and `clush -b`.

#[derive(Debug, PartialEq)]
pub enum Line<'a> {
    /// A host's own output. The label is empty where there is none.
    From { label: &'a str, text: &'a str },
    /// The launcher's words about a host.
    About { label: &'a str, text: &'a str },
    /// The launcher's words about itself.
    Chatter,
}

/// `clush -b` labels a block of lines: a rule, the hosts' names, and a rule again.
#[derive(Default)]
pub struct Labels {
    block: String,
    is_in_heading: bool,
}

impl Labels {
    pub fn read<'a>(&'a mut self, line: &'a str) -> Line<'a> {
        if line.len() >= 8 && line.bytes().all(|byte| byte == b'-') {
            self.is_in_heading = !self.is_in_heading;
            return Line::Chatter;
        }
        // A rule in a login banner begins no heading.
        self.is_in_heading &= !line.contains('{');
        if self.is_in_heading {
            line.trim().clone_into(&mut self.block);
            return Line::Chatter;
        }
        let is_from_launcher = |text| split_label(text).is_some_and(|(it, _)| is_launcher(it));
        match split_label(line) {
            Some((label, text)) if is_launcher(label) => about_a_host(label, text),
            _ if !self.block.is_empty() => Line::From { label: &self.block, text: line },
            Some((label, text)) if is_from_launcher(text) => Line::About { label, text },
            Some((label, text)) => Line::From { label, text },
            None => Line::From { label: "", text: line },
        }
    }
}

fn split_label(line: &str) -> Option<(&str, &str)> {
    let (label, rest) = line.split_once(':')?;
    let text = if rest.is_empty() { rest } else { rest.strip_prefix(' ')? };
    let label = label.trim();
    let is_name =
        label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.@[]".contains(&byte));
    (is_name && !label.is_empty()).then_some((label, text))
}

/// ssh's warning of a new host key counts too: with no launcher, `Warning` looks like a label.
fn is_launcher(label: &str) -> bool {
    matches!(label, "srun" | "salloc" | "sbatch" | "clush" | "Warning")
        || label.starts_with("slurmstepd")
        || label.starts_with("pdsh@")
}

/// `pdsh@head: n5: ssh exited`, `clush: n5: exited` or `srun: error: n5: task 5: Killed`.
fn about_a_host<'a>(launcher: &str, text: &'a str) -> Line<'a> {
    let named = if launcher == "srun" {
        let task = text.strip_prefix("error: ").and_then(|error| error.split_once(": task "));
        task.and_then(|(_, rest)| split_label(rest)).map(|(number, _)| (number, text))
    } else if launcher == "clush" || launcher.starts_with("pdsh@") {
        // clush gives a set of hosts as `n[5-6] (2)`, as in its headings.
        text.split_once(": ")
    } else {
        None
    };
    named.map_or(Line::Chatter, |(label, text)| Line::About { label, text })
}

#[cfg(test)]
mod tests {
    use super::{Labels, Line};

    #[test]
    fn each_launcher_names_its_hosts() {
        let from = |label, text| Line::From { label, text };
        let about = |label, text| Line::About { label, text };
        for (line, read) in [
            (" 7:  mlx5\"}", from("7", " mlx5\"}")),
            ("0002:c903\"}", from("", "0002:c903\"}")),
            ("  \"kernel\": null,", from("", "  \"kernel\": null,")),
            ("pdsh@head: n5: connect: timed out", about("n5", "connect: timed out")),
            ("clush: n[5-6] (2): exited", about("n[5-6] (2)", "exited")),
            ("srun: error: n5: task 3: Killed", about("3", "error: n5: task 3: Killed")),
            ("3: slurmstepd: error: oom", about("3", "slurmstepd: error: oom")),
            ("srun: job 12 queued and waiting for resources", Line::Chatter),
        ] {
            assert_eq!(Labels::default().read(line), read);
        }
    }
}

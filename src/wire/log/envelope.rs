//! What launchers, log collectors and libraries wrap around a message: who wrote it, and when.

use std::net::IpAddr;

use super::fields::{host_after, is_device, split_while};
use super::time;
use crate::model::log::{LoggedTime, Writer};

/// The prefixes, any number of which may begin a line. In them, `%h` is a host, `%l` a launcher's
/// label for one, `%r` a rank, `%t` a time and `%g` glog's letter for a level. `%n` is a number,
/// `%p` one of five digits or more, `%w` a word, and `%*` anything up to the next character.
/// A space stands for one or more, and `~` for none or more.
const PREFIXES: &[&str] = &[
    // Slurm
    "%r: ",
    "srun: error: %h: task %r:",
    "srun: error: %h: tasks %r",
    "slurmstepd-%h:",
    // torchrun
    "[rank%r]:",
    "[default%n]:",
    // Open MPI and Hydra
    "[%n,%r]<%w>",
    "[%w@%n,%r]<%w>",
    "[%r] ",
    "[proxy:%*@%h]",
    "[mpiexec@%h]",
    "[[%n,%n],%r][%*] from %h",
    "[%h][[%n,%n],%r]",
    "[%h:mpi_rank_%r]",
    "[%h:%p]",
    "%w noticed that process rank %r with PID %n on node %h ",
    // Ray and vLLM
    "(%*, ip=%l)",
    "(%*pid=%n)",
    // Kubernetes, containerd and Compose
    "[pod/%h/%*]",
    "%t stdout %w ",
    "%t stderr %w ",
    "%w-%n | ",
    // syslog and journald
    "%t %h kernel:",
    "%t %h %w[%n]:",
    // Python's logging, glog, dmesg and their kin
    "[%t%*]",
    "[%g%t%*]",
    "%g%t %*]",
    "%w %t",
    "%t",
    "[~%n.%n]",
    // PSM, nccl-tests and mlx5's provider
    "%h:rank%r",
    "%h: Test NCCL",
    "mlx5: %h: got",
    // pdsh, clush and DeepSpeed
    "%l: ",
];

/// NCCL's and UCX's are known even after a prefix that is not, or after a progress bar.
const HEADERS: &[&str] = &["%h:%n:%n [%n]", "[%h:%n~:%w]", "[%h:%n~:%n:%n]"];

const MAX_PREFIXES: usize = 8;
const MAX_BYTES_BEFORE_A_HEADER: usize = 400;

const MESSAGE_KEYS: &[&str] = &["/log", "/message", "/MESSAGE", "/msg", "/textPayload"];
const HOST_KEYS: &[&str] = &["/kubernetes/pod_name", "/_HOSTNAME", "/hostname", "/host"];
const TIME_KEYS: &[&str] = &["/time", "/timestamp", "/@timestamp"];

/// What else stands where a host could: source files, interfaces, disks and programs.
const SOURCE_ENDINGS: &[&str] =
    &["c", "cc", "cpp", "cxx", "cu", "cuh", "h", "hpp", "py", "go", "rs", "java", "sh", "so"];
const OTHER_STEMS: &[&str] = &[
    "ib", "ibp", "ibs", "eth", "ens", "enp", "eno", "bond", "nvme", "mlx", "hfi", "python", "rank",
    "step", "epoch", "fp", "bf", "ko",
];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Level {
    /// What a library tells of every attempt, also in a sound run.
    Chatter,
    Info,
    Warning,
    /// Also that of a line that names none.
    #[default]
    Error,
}

#[derive(Clone, Debug, Default)]
pub struct Line {
    pub number: u64,
    /// With its prefixes, and without colours.
    pub text: String,
    pub writer: Writer,
    /// A label before a bare message may be any word. It is a host only if the message is known.
    pub has_doubtful_label: bool,
    pub time: Option<LoggedTime>,
    pub level: Level,
    message_start: usize,
}

impl Line {
    /// A record in JSON may hold several lines.
    pub fn unwrap(number: u64, raw: &str) -> Vec<Self> {
        let mut outer = Self { number, ..Self::default() };
        let record = outer.take_record(raw);
        let texts = record.as_deref().unwrap_or(raw).split(['\n', '\r']).map(without_colours);
        let line = |text: String| Self { text: text.trim().into(), ..outer.clone() }.peeled();
        texts.map(line).filter(|line| !line.text.is_empty()).collect()
    }

    pub fn message(&self) -> &str {
        &self.text[self.message_start..]
    }

    /// The host of the other rank, where one of Open MPI's messages names it.
    pub fn peer_rank_host(&self) -> Option<&str> {
        let message = self.message();
        let after_writer = || host_after(message, "to: ").filter(|_| message.starts_with("to: "));
        host_after(message, "Peer host: ").or_else(after_writer).filter(|name| is_host(name))
    }

    /// The message of Docker's, journald's or a collector's record.
    fn take_record(&mut self, raw: &str) -> Option<String> {
        let raw = Some(raw.trim()).filter(|raw| raw.starts_with('{'))?;
        let record: serde_json::Value = serde_json::from_str(raw).ok()?;
        let value = |keys: &[&str]| keys.iter().find_map(|key| record.pointer(key)?.as_str());
        let message = value(MESSAGE_KEYS)?;
        self.writer.host = value(HOST_KEYS).filter(|name| is_host(name)).map(str::to_owned);
        let of_journal = || Some(value(&["/__REALTIME_TIMESTAMP"])?.get(..10)?.to_owned() + ".0");
        let time = value(TIME_KEYS).map(str::to_owned).or_else(of_journal);
        self.time = time.and_then(|time| Some(time::parse(&time)?.0));
        // The other fields may tell of a failure that the message does not.
        let rest = ["/level", "/error"].map(|key| value(&[key]).map(|it| format!(" {it}")));
        Some(rest.into_iter().flatten().fold(message.trim_end().to_owned(), |all, it| all + &it))
    }

    fn peeled(mut self) -> Self {
        let text = std::mem::take(&mut self.text);
        let mut rest = &*text;
        let mut glog_level = None;
        for _ in 0..MAX_PREFIXES {
            let mut formats = HEADERS.iter().chain(PREFIXES);
            let Some(prefix) = formats.find_map(|format| Prefix::of(format, rest)) else { break };
            glog_level = prefix.level.or(glog_level);
            rest = self.take(prefix).trim_start_matches([' ', '\t', ':']);
        }
        if self.writer.host.is_none()
            && let Some(header) = header_within(rest)
        {
            rest = self.take(header).trim_start();
        }
        self.message_start = text.len() - rest.len();
        self.level = named_level(&text).or(glog_level).unwrap_or_default();
        Self { text, ..self }
    }

    /// The innermost prefix knows the writer best, and the outermost has one clock for all lines.
    fn take<'a>(&mut self, prefix: Prefix<'a>) -> &'a str {
        let writer = &mut self.writer;
        self.has_doubtful_label = prefix.label.is_some() && writer.label.is_none();
        writer.host = prefix.host.map(str::to_owned).or(writer.host.take());
        writer.label = writer.label.take().or(prefix.label.map(str::to_owned));
        writer.rank = prefix.rank.or(writer.rank);
        self.time = self.time.or(prefix.time);
        prefix.rest
    }
}

#[derive(Default)]
struct Prefix<'a> {
    host: Option<&'a str>,
    label: Option<&'a str>,
    rank: Option<u32>,
    time: Option<LoggedTime>,
    level: Option<Level>,
    rest: &'a str,
}

impl<'a> Prefix<'a> {
    fn of(format: &str, text: &'a str) -> Option<Self> {
        let mut prefix = Self { rest: text, ..Self::default() };
        let mut format = format.chars();
        while let Some(wanted) = format.next() {
            prefix.rest = match wanted {
                '%' => prefix.take_field(format.next()?, format.as_str())?,
                ' ' => prefix.rest.strip_prefix(' ')?.trim_start(),
                '~' => prefix.rest.trim_start(),
                _ => prefix.rest.strip_prefix(wanted)?,
            };
        }
        Some(prefix)
    }

    /// `then` is the rest of the format. The answer is the text after the field.
    fn take_field(&mut self, kind: char, then: &str) -> Option<&'a str> {
        let text = self.rest;
        let number = || split_while(text, |byte| byte.is_ascii_digit());
        let word =
            || split_while(text, |byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        // This is the cheapest test, and the one that most formats fail.
        let next = then.chars().next().filter(|next| *next != '%');
        if matches!(kind, 'h' | 'l') && next.is_some_and(|next| !word().1.starts_with(next)) {
            return None;
        }
        let (field, rest) = match kind {
            'n' => number(),
            'p' => Some(number()).filter(|(digits, _)| digits.len() >= 5)?,
            'r' => {
                self.rank = Some(number().0.parse().ok()?);
                number()
            }
            'h' => {
                self.host = Some(Some(word().0).filter(|name| is_host(name))?);
                Some(word()).filter(|_| time::parse(text).is_none())?
            }
            'l' => {
                self.label = Some(Some(word().0).filter(|name| is_label(name))?);
                word()
            }
            'g' => {
                let levels = [('I', Level::Info), ('W', Level::Warning), ('E', Level::Error)];
                self.level = Some(levels.iter().find(|(it, _)| text.starts_with(*it))?.1);
                text.split_at(1)
            }
            't' => {
                let (time, rest) = time::parse(text)?;
                self.time = Some(time);
                return Some(rest);
            }
            'w' if then.starts_with('-') => text.split_at(word().0.rfind('-')?),
            'w' => word(),
            _ => {
                let near = text.get(..100).unwrap_or(text);
                return Some(&text[near.find(then.split('%').next()?)?..]);
            }
        };
        (!field.is_empty()).then_some(rest)
    }
}

fn header_within(text: &str) -> Option<Prefix<'_>> {
    let before = text.bytes().take(MAX_BYTES_BEFORE_A_HEADER);
    let ends_of_words = before.enumerate().filter(|(_, byte)| b" ])>|".contains(byte));
    let mut starts = ends_of_words.map(|(at, _)| &text[at + 1..]);
    starts.find_map(|start| HEADERS.iter().find_map(|format| Prefix::of(format, start)))
}

/// Such a name is also safe as a word of a shell's command.
pub fn is_host(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    let is_source = name.rsplit_once('.').is_some_and(|(_, end)| SOURCE_ENDINGS.contains(&end));
    let has_letter = name.contains(|c: char| c.is_ascii_alphabetic());
    let is_name = has_letter && !is_source && level_of_word(name).is_none();
    let is_plain = name.starts_with(char::is_alphanumeric) && name.bytes().all(is_allowed);
    (is_name && is_plain && name.len() <= 253) || name.parse::<IpAddr>().is_ok()
}

/// Programs and devices begin their messages with their names too.
fn is_label(name: &str) -> bool {
    let stem = split_while(name, |byte| byte.is_ascii_alphabetic()).0;
    let is_other = OTHER_STEMS.contains(&stem) || is_device(name) || name.contains('_');
    is_host(name) && name.contains(|c: char| c.is_ascii_digit()) && !is_other
}

fn level_of_word(word: &str) -> Option<Level> {
    Some(match word {
        "DEBUG" | "TRACE" | "DIAG" => Level::Chatter,
        "INFO" | "NOTICE" => Level::Info,
        "WARN" | "WARNING" | "Warning" => Level::Warning,
        "ERROR" | "FATAL" | "CRITICAL" => Level::Error,
        _ => return None,
    })
}

/// The last level that a line's start names, since one logger may relay another's line.
fn named_level(text: &str) -> Option<Level> {
    // NCCL has no level above WARN.
    let own = [
        ("NCCL WARN", Level::Error),
        ("NCCL INFO", Level::Chatter),
        ("<info>", Level::Chatter),
        ("<warn>", Level::Warning),
    ];
    if let Some((_, level)) = own.iter().find(|(words, _)| text.contains(words)) {
        return Some(*level);
    }
    let start = text.get(..200).unwrap_or(text);
    let mut words = start.split(|c: char| !c.is_ascii_alphabetic() && !"_=".contains(c));
    words.by_ref().filter_map(level_of_word).next_back()
}

/// A browser drops the escape character of a colour code, and syslog spells it out.
fn without_colours(text: &str) -> String {
    const ESCAPES: &[&str] = &["\x1b", "␛", "^[", "#033", r"\x1b", r"\033", "\u{fffd}"];
    let mut pieces = text.split('[');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (code, rest) = split_while(piece, |byte| byte.is_ascii_digit() || byte == b';');
        let escape = ESCAPES.iter().find(|escape| plain.ends_with(**escape));
        match rest.strip_prefix('m').filter(|_| escape.is_some() || !code.is_empty()) {
            Some(rest) => {
                plain.truncate(plain.len() - escape.map_or(0, |escape| escape.len()));
                plain += rest;
            }
            None => plain.extend(["[", piece]),
        }
    }
    plain
}

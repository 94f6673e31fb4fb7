//! Who wrote a line of a log, and when.

use crate::model::log::LoggedTime;

/// Launchers and libraries put their prefixes within this many bytes.
const PREFIX_BYTES: usize = 160;

fn prefix(line: &str) -> impl Iterator<Item = &str> {
    let end = (0..=PREFIX_BYTES.min(line.len())).rfind(|&at| line.is_char_boundary(at));
    line[..end.unwrap_or(0)].split([' ', '[', ']']).filter(|word| !word.is_empty())
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// NCCL and UCX begin with `HOST:PID:`, and syslog has the host before `kernel:`.
pub fn host(line: &str) -> Option<&str> {
    let mut previous = None;
    for word in prefix(line) {
        let mut parts = word.split(':');
        let name =
            parts.next().filter(|name| name.starts_with(char::is_alphabetic) || name.len() > 10);
        if word == "kernel:" {
            return previous;
        } else if let Some(name) =
            name.filter(|name| !name.ends_with(".c") && !name.ends_with(".cc"))
            && parts.next().is_some_and(is_number)
            && calendar_date(name).is_none()
        {
            return Some(name);
        }
        previous = Some(word);
    }
    None
}

/// UCX's `1700000000.123456`, or a date and a time as in ISO 8601.
pub fn time(line: &str) -> Option<LoggedTime> {
    let mut words = prefix(line);
    while let Some(word) = words.next() {
        if let Some(date) = calendar_date(word) {
            let clock = word.get(11..).or_else(|| words.next())?;
            let (whole, fraction) = clock.split_at_checked(8)?;
            let seconds = digits(whole, ':')?;
            let moment =
                (date * 1_000_000 + seconds) * 1_000_000 + u128::from(microseconds(fraction));
            return Some(LoggedTime::Calendar(moment));
        }
        if let Some((seconds, fraction)) = word.split_at_checked(10).filter(|(it, _)| is_number(it))
            && fraction.starts_with('.')
        {
            return Some(LoggedTime::Epoch(
                seconds.parse::<u64>().ok()? * 1_000_000 + microseconds(fraction),
            ));
        }
    }
    None
}

/// `2026-12-25` as 20261225.
fn calendar_date(word: &str) -> Option<u128> {
    let date =
        word.get(..10).filter(|date| date.as_bytes()[4] == b'-' && date.as_bytes()[7] == b'-');
    digits(date?, '-')
}

fn digits(text: &str, separator: char) -> Option<u128> {
    let mut digits = text.chars().filter(|&c| c != separator).map(|c| c.to_digit(10));
    digits.try_fold(0, |number, digit| Some(number * 10 + u128::from(digit?)))
}

/// From `.123` or `,123456789`. Anything else is no fraction.
fn microseconds(fraction: &str) -> u64 {
    let digits = fraction.strip_prefix(['.', ',']).unwrap_or_default().bytes();
    let digits = digits.take_while(u8::is_ascii_digit).chain(std::iter::repeat(b'0')).take(6);
    digits.fold(0, |number, digit| number * 10 + u64::from(digit - b'0'))
}

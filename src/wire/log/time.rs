//! The times that logs begin their lines with.

use std::time::{Duration, UNIX_EPOCH};

use super::fields::split_while;
use crate::model::log::LoggedTime;

const WEEKDAYS: [&str; 7] = ["Mon ", "Tue ", "Wed ", "Thu ", "Fri ", "Sat ", "Sun "];
const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/// The days before each month. Every year is taken for a leap year.
const DAYS_BEFORE: [u64; 12] = [0, 31, 60, 91, 121, 152, 182, 213, 244, 274, 305, 335];
const DAY: u64 = 86400;

/// The time that a text begins with, and the rest of the text.
pub fn parse(text: &str) -> Option<(LoggedTime, &str)> {
    of_epoch(text).or_else(|| of_calendar(text))
}

fn digits(text: &str) -> (&str, &str) {
    split_while(text, |byte| byte.is_ascii_digit())
}

/// UCX's `1700000000.123456`.
fn of_epoch(text: &str) -> Option<(LoggedTime, &str)> {
    let (seconds, rest) = digits(text);
    if seconds.len() != 10 || !rest.starts_with('.') {
        return None;
    }
    let (fraction, rest) = fraction(rest);
    let moment = UNIX_EPOCH + Duration::from_secs(seconds.parse().ok()?) + fraction;
    Some((of_calendar(&humantime::format_rfc3339_micros(moment).to_string())?.0, rest))
}

fn of_calendar(text: &str) -> Option<(LoggedTime, &str)> {
    let (month, day, rest) = named_date(text).or_else(|| numbered_date(text))?;
    let days =
        DAYS_BEFORE.get(month.checked_sub(1)?)? + day.checked_sub(1).filter(|&it| it < 31)?;
    let (clock, rest) = rest.strip_prefix(['T', ' '])?.split_at_checked(8)?;
    let mut parts = clock.split(':').map(|part| part.parse::<u8>().ok().map(u64::from));
    let seconds = parts.next()?? * 3600 + parts.next()?? * 60 + parts.next()??;
    let (fraction, rest) = fraction(rest);
    let (offset, rest) = zone(rest);
    let seconds = (days * DAY + seconds).saturating_add_signed(-offset.unwrap_or(0));
    // `dmesg -T` and mpirun have the year last.
    let year =
        rest.get(..5).filter(|it| it.starts_with(" 20") && rest[5..].starts_with([']', '[']));
    let since_new_year = Duration::from_secs(seconds) + fraction;
    let time = LoggedTime { since_new_year, is_utc: offset.is_some() };
    Some((time, &rest[year.map_or(0, str::len)..]))
}

/// `Apr 14`, or `Tue Apr  7`.
fn named_date(text: &str) -> Option<(usize, u64, &str)> {
    let text = WEEKDAYS.iter().find_map(|day| text.strip_prefix(day)).unwrap_or(text);
    let month = MONTHS.iter().position(|name| text.starts_with(name))?;
    let (day, rest) = digits(text[3..].trim_start());
    Some((month + 1, day.parse().ok()?, rest))
}

/// `2026-04-14`, `2026/04/14`, `04-14`, or glog's `20260414`, `0414` and `414`.
fn numbered_date(text: &str) -> Option<(usize, u64, &str)> {
    let (date, rest) = split_while(text, |byte| byte.is_ascii_digit() || b"-/".contains(&byte));
    if !(3..=10).contains(&date.len()) {
        return None;
    }
    let number =
        date.bytes().filter(u8::is_ascii_digit).fold(0, |n, it| n * 10 + u64::from(it - b'0'));
    Some(((number / 100 % 100) as usize, number % 100, rest))
}

/// From `.123` or `,123456789`. Anything else is no fraction.
fn fraction(text: &str) -> (Duration, &str) {
    let Some((shown, rest)) = text.strip_prefix(['.', ',']).map(digits) else {
        return (Duration::ZERO, text);
    };
    let padded = shown.bytes().chain(std::iter::repeat(b'0')).take(6);
    (Duration::from_micros(padded.fold(0, |n, digit| n * 10 + u64::from(digit - b'0'))), rest)
}

/// The seconds east of UTC, from `Z`, `+02:00` or `-0700`.
fn zone(text: &str) -> (Option<i64>, &str) {
    let of_offset = || {
        let (hours, rest) = text.strip_prefix(['+', '-'])?.split_at_checked(2)?;
        let (minutes, rest) = rest.trim_start_matches(':').split_at_checked(2)?;
        let minutes = hours.parse::<i64>().ok()? * 60 + minutes.parse::<i64>().ok()?;
        Some((Some(if text.starts_with('-') { -60 } else { 60 } * minutes), rest))
    };
    text.strip_prefix('Z').map(|rest| (Some(0), rest)).or_else(of_offset).unwrap_or((None, text))
}

//! What a user types in place of a line.

use super::calls::ERRNOS;
use crate::model::log::Symptom;
use crate::model::{WcStatus, text};

/// `12`, `status 12`, `RETRY_EXC_ERR`, `errno 12` or `ENOMEM`.
/// A bare number is a status, if there is such a status.
pub fn lookup(typed: &str) -> Option<Symptom> {
    let typed = typed.trim().to_ascii_uppercase();
    let (label, name) = typed.rsplit_once([' ', '=', ':']).unwrap_or(("", &typed));
    let label = label.trim_end_matches([' ', '=', ':']);
    let unsigned = name.trim_start_matches('-');
    let number: Option<u32> = text::number(unsigned).ok();
    let status = match number {
        Some(number) => {
            Some(WcStatus(number)).filter(|it| it.name().is_some() && !name.starts_with('-'))
        }
        None => name.trim_start_matches("IBV_WC_").trim_start_matches("IB_WC_").parse().ok(),
    };
    let is_errno = |(errno, known, _): &&(i32, &str, &str)| {
        *known == unsigned || number == Some(*errno as u32)
    };
    let errno = ERRNOS.iter().find(is_errno).map(|(errno, ..)| Symptom::Errno(*errno));
    let status = status.filter(|&status| status != WcStatus::SUCCESS).map(Symptom::Completion);
    match label {
        "" | "ERROR" => status.or(errno),
        "STATUS" | "COMPLETION STATUS" | "WC STATUS" => status,
        "ERRNO" => errno,
        _ => ERRNOS
            .iter()
            .find(|(.., words)| words.eq_ignore_ascii_case(&typed))
            .map(|it| Symptom::Errno(it.0)),
    }
}

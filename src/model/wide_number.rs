//! Reading a 64-bit number that has been through a program, such as jq 1.6, that has only floats.

use serde::{Deserialize, Deserializer, de};
use serde_json::Number;

/// Above this a float cannot hold every whole number.
const EXACT_UP_TO: u64 = 1 << 53;

/// A count. The largest comes back as a float just above it.
pub fn count<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u64>, D::Error> {
    let Some(number) = Option::<Number>::deserialize(from)? else { return Ok(None) };
    let is_rounded = |float: &f64| (EXACT_UP_TO as f64..=u64::MAX as f64).contains(float);
    let rounded = number.as_f64().filter(is_rounded).map(|float| float as u64);
    match number.as_u64().or(rounded) {
        None => Err(de::Error::custom(format!("{number} is not a whole number of 64 bits"))),
        whole => Ok(whole),
    }
}

/// A mask of bits. A large one comes back as 17 digits and then zeroes, and one whose low bits are
/// all set as the next power of two.
pub fn mask<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u64>, D::Error> {
    Ok(count(from)?.map(|read| {
        if read <= EXACT_UP_TO || read % 100 != 0 {
            return read;
        }
        let nearest = read as f64 as u64;
        if nearest.is_power_of_two() { nearest - 1 } else { nearest }
    }))
}

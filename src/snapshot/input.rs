//! Text files as people save them: UTF-8 or UTF-16, with or without a byte order mark.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// A file, or stdin for `-`, as UTF-8.
pub fn open(path: &Path) -> io::Result<impl Read + use<>> {
    let bytes: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ => Box::new(File::open(path)?),
    };
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    Ok(decoder.strip_bom(true).utf8_passthru(true).build(bytes))
}

/// The whole of a file that is at most `most` bytes long.
pub fn read(path: &Path, most: u64) -> io::Result<String> {
    let too_large = || io::Error::other(format!("it is larger than {} MiB", most >> 20));
    if path.metadata().is_ok_and(|file| file.len() > most) {
        return Err(too_large());
    }
    let mut reader = open(path)?.take(most + 1);
    let mut bytes = Vec::new();
    (&mut reader).take(4096).read_to_end(&mut bytes)?;
    if bytes.contains(&0) {
        return Err(io::Error::other("it is binary, or UTF-16 without a byte order mark"));
    }
    reader.read_to_end(&mut bytes)?;
    if reader.limit() == 0 {
        return Err(too_large());
    }
    String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8 or UTF-16 text"))
}

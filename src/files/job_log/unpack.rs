//! The texts in a file, which may be packed with gzip, tar or zip, one within another.

use std::cell::Cell;
use std::io::{self, Read};

use flate2::read::{DeflateDecoder, MultiGzDecoder};
use itertools::Itertools;
use rawzip::{CompressionMethod, RECOMMENDED_BUFFER_SIZE, ZipArchive};

use crate::files::input::{decoded, invalid};
use crate::model::text;

/// A file may unpack to this much, and beyond that to `MAX_RATIO` times its own size.
const FREE_BYTES: u64 = 256 << 20;
const MAX_RATIO: u64 = 200;
const MAX_DEPTH: usize = 4;
const MAX_NAME_LENGTH: usize = 400;

/// The most that a tar archive may have between two files. Its reader holds that in memory.
const MAX_HEADER_BYTES: u64 = 1 << 20;

const START_BYTES: u64 = 512;

/// The starts of zstd, xz, bzip2, lz4 and 7z.
const OTHER_PACKINGS: &[&[u8]] =
    &[b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh91AY", b"\x04\x22\x4d\x18", b"7z\xbc\xaf"];

/// Why a file was not read.
#[derive(Debug, thiserror::Error)]
pub enum Skipped {
    #[error("it is not text")]
    Binary,
    #[error(
        "it unpacks to more than {} and {MAX_RATIO} times its size; unpack it into a pipe",
        text::bytes(FREE_BYTES)
    )]
    TooLarge,
}

impl Skipped {
    pub fn of(error: &io::Error) -> Option<&Self> {
        error.get_ref()?.downcast_ref()
    }
}

/// It is given each file's name, with its text or with the reason that there is none.
type Take<'a> = &'a mut dyn FnMut(&str, io::Result<&mut dyn Read>) -> io::Result<()>;

#[derive(Default)]
pub struct Unpacker {
    packed: Cell<u64>,
    unpacked: Cell<u64>,
}

/// A reader that tells of each read, and may be stopped there.
struct Metered<R, F>(R, F);

impl<R: Read, F: Fn(u64) -> io::Result<()>> Read for Metered<R, F> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(into)?;
        self.1(count as u64).map(|()| count)
    }
}

impl Unpacker {
    pub fn read(name: &str, file: impl Read, take: Take) -> io::Result<()> {
        let own = Self::default();
        let add = |count| {
            own.packed.set(own.packed.get() + count);
            Ok(())
        };
        own.open(name, &mut Metered(file, add), 0, take)
    }

    fn limited(&self, unpacking: impl Read) -> impl Read {
        Metered(unpacking, |count| {
            self.unpacked.set(self.unpacked.get() + count);
            self.check_size()
        })
    }

    fn check_size(&self) -> io::Result<()> {
        let is_too_large = self.unpacked.get() > FREE_BYTES.max(self.packed.get() * MAX_RATIO);
        if is_too_large { Err(io::Error::other(Skipped::TooLarge)) } else { Ok(()) }
    }

    fn open(&self, name: &str, file: &mut dyn Read, depth: usize, take: Take) -> io::Result<()> {
        let mut start = Vec::new();
        (&mut *file).take(START_BYTES).read_to_end(&mut start)?;
        let mut whole = start.chain(file);
        if depth > MAX_DEPTH {
            Err(invalid(format!("it is packed more than {MAX_DEPTH} times over")))
        } else if start.starts_with(b"\x1f\x8b") {
            self.open(name, &mut self.limited(MultiGzDecoder::new(whole)), depth + 1, take)
        } else if start.starts_with(b"PK\x03\x04") {
            self.open_zip(name, &mut whole, depth, take)
        } else if start.get(257..262) == Some(b"ustar") {
            self.open_tar(name, &mut whole, depth, take)
        } else if OTHER_PACKINGS.iter().any(|magic| start.starts_with(magic)) {
            Err(invalid(
                "it is compressed; unpack it into a pipe, as in xzcat FILE | ibv explain -",
            ))
        } else {
            require_text(&start)?;
            take(name, Ok(&mut decoded(whole)))
        }
    }

    /// One member that cannot be read does not keep the others from it.
    fn open_member(
        &self,
        archive: &str,
        (path, member): (&[u8], io::Result<&mut dyn Read>),
        depth: usize,
        take: Take,
    ) -> io::Result<()> {
        let path = String::from_utf8_lossy(path);
        // macOS adds a hidden file for each that it packs.
        if path.split('/').any(|part| part.starts_with('.') && part != "." && part != "..") {
            return Ok(());
        }
        let name = format!("{archive}/{:.MAX_NAME_LENGTH$}", path.trim_start_matches("./"));
        let outcome = member.and_then(|member| self.open(&name, member, depth + 1, take));
        self.check_size()?;
        outcome.or_else(|error| take(&name, Err(error)))
    }

    fn open_tar(
        &self,
        name: &str,
        file: &mut dyn Read,
        depth: usize,
        take: Take,
    ) -> io::Result<()> {
        let allowed = Cell::new(MAX_HEADER_BYTES);
        let spend = |count| {
            let left = allowed.get().checked_sub(count);
            left.map(|left| allowed.set(left)).ok_or_else(|| invalid("a header in it is too long"))
        };
        let mut archive = tar::Archive::new(Metered(file, spend));
        for entry in archive.entries()? {
            let mut entry = entry?;
            allowed.set(u64::MAX);
            if entry.header().entry_type().is_file() {
                let path = entry.path_bytes().into_owned();
                self.open_member(name, (&path, Ok(&mut entry)), depth, take)?;
            }
            io::copy(&mut self.limited(entry), &mut io::sink())?;
            allowed.set(MAX_HEADER_BYTES);
        }
        Ok(())
    }

    /// A zip archive is read from its end, which a pipe or another archive does not allow.
    fn open_zip(
        &self,
        name: &str,
        file: &mut dyn Read,
        depth: usize,
        take: Take,
    ) -> io::Result<()> {
        let broken =
            |error: rawzip::Error| invalid(format!("it is a damaged zip archive: {error}"));
        let mut copy = tempfile::tempfile()?;
        io::copy(file, &mut copy)?;
        let mut buffer = vec![0; RECOMMENDED_BUFFER_SIZE];
        let archive = ZipArchive::from_file(copy, &mut buffer).map_err(broken)?;
        let mut entries = archive.entries(&mut buffer);
        while let Some(entry) = entries.next_entry().map_err(broken)? {
            let packed = archive.get_entry(entry.wayfinder()).map_err(broken)?;
            let unpacking: Option<Box<dyn Read>> = match entry.compression_method() {
                _ if entry.is_dir() => continue,
                _ if entry.flags().is_encrypted() => None,
                CompressionMethod::STORE => Some(Box::new(packed.reader())),
                CompressionMethod::DEFLATE => Some(Box::new(DeflateDecoder::new(packed.reader()))),
                _ => None,
            };
            let mut member = unpacking.map(|it| self.limited(packed.verifying_reader(it)));
            let member = member.as_mut().map(|it| it as &mut dyn Read);
            let member =
                member.ok_or_else(|| invalid("it is encrypted, or not packed with deflate"));
            self.open_member(name, (entry.file_path().as_ref(), member), depth, take)?;
        }
        Ok(())
    }
}

/// A log may have a run of zeroes, where it was cut down or written by two processes at once.
fn require_text(start: &[u8]) -> io::Result<()> {
    const MAX_ODD_BYTES: usize = 3;
    let odd_bytes = start.iter().dedup().filter(|byte| matches!(byte, 0..=6 | 14..=26)).count();
    match start {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Ok(()),
        [9..=126, 0, 9..=126, 0, 9..=126, 0, ..] | [0, 9..=126, 0, 9..=126, 0, 9..=126, ..] => {
            Err(invalid("it is UTF-16 without a byte order mark"))
        }
        _ if odd_bytes > MAX_ODD_BYTES => Err(io::Error::other(Skipped::Binary)),
        _ => Ok(()),
    }
}
